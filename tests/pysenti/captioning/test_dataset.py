import json

from pysenti.captioning.dataset import SPLITS, load_dataset, save_dataset, splits_checksum
from tests.support import ROOT

FROM_0_2 = ROOT / "tests" / "data_tools" / "format1" / "captions"


def test_a_dataset_that_version_0_2_wrote_opens_whole(tmp_path):
    dataset = load_dataset(FROM_0_2)
    assert [len(dataset.splits[split]) for split in SPLITS] == [10, 1, 1]
    assert (splits_checksum(dataset.splits), dataset.texts) == (dataset.checksum, ())
    save_dataset(dataset, tmp_path)
    for name in ("dataset.json", "vocabulary.json"):
        assert json.loads((tmp_path / name).read_text()) == json.loads((FROM_0_2 / name).read_text())
