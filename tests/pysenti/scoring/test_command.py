import json

import pytest

from tests.support import run

PUBLISHED = {
    "bleu1": 0.5793995755,
    "bleu2": 0.4043912974,
    "bleu3": 0.2785363857,
    "bleu4": 0.1908290438,
    "rouge_l": 0.3962526936,
    "cider": 0.5997905185,
}


@pytest.mark.parametrize("results", ["res.json", "captions_val2014_fakecap_results.json"])
def test_published_values(shared_data, results):
    folder = shared_data / "caption-metrics"
    done = run(
        "pysenti", "score", folder / results, folder / "gts.json", "--json", "--no-meteor", "--intervals"
    )
    scores = json.loads(done.stdout)
    assert {name: scores[name] for name in PUBLISHED} == pytest.approx(PUBLISHED, abs=1e-6)
    assert all(
        scores["intervals"][name][0] < scores[name] < scores["intervals"][name][1] for name in PUBLISHED
    )
    assert scores["meteor"] is None
    assert scores["signature"].startswith("photos:1000|refs:5-6|")


def test_prints_a_table_and_refuses_swapped_files(tmp_path):
    results, references = tmp_path / "results.json", tmp_path / "references.json"
    results.write_text('{"1": "a dog runs fast"}')
    references.write_text('{"1": ["A dog runs fast.", "A dog."]}')
    done = run("pysenti", "score", results, references, "--no-meteor", "--intervals")
    assert "BLEU-4   1.0000  (1.0000 to 1.0000)\n" in done.stdout
    assert "CIDEr    not computed\n" in done.stdout
    assert "swapped" in run("pysenti", "score", references, results, status=1).stderr
