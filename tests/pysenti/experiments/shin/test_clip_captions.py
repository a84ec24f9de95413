"""`make captions BACKBONE=clip`, with sentences that have no photos."""

import json
import shutil

import numpy as np
import pytest

from pysenti import Captioner
from pysenti.captioning.phrasing import PHRASING_FILE
from pysenti.encoders.text import embed_texts
from pysenti.experiments.shin.captions.memory import SIMULATIONS
from pysenti.experiments.shin.captions.shared_space import fit_space
from pysenti.experiments.shin.captions.typicality import NEIGHBOURS, typicality
from pysenti.experiments.shipped.captioner_text import expansions, noun_sentences
from pysenti.formats.blobs import read_weights
from pysenti.formats.records import open_records
from tests.random_jobs import plain_caffe
from tests.small_models import write_caption_data
from tests.support import invoke

TEXT = ["a zebra in a zoo", "a striped zebra", "a zebra grazing", "the zebra runs"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    (folder / "text.txt").write_text("\n".join(TEXT * 3))
    data = write_caption_data(folder / "data", each=4)
    invoke("pysenti-data", "captions", "custom", data, folder / "dataset", "--text", folder / "text.txt")
    return folder / "dataset"


@pytest.fixture(scope="module")
def run(clip, dataset):
    run = dataset.with_name("run")
    invoke(
        "pysenti-data",
        "prepare",
        "captioner",
        dataset,
        run,
        "--backbone=clip",
        "--system=imagenet",
        "--max-iter=50",
    )
    net = run / "train.prototxt"
    net.write_text(net.read_text().replace("batch_size: 128", "batch_size: 8"))
    invoke("pysenti", "train", "-solver", run / "solver.prototxt", "-weights", run / "start.caffemodel")
    invoke("pysenti", "package", run)
    return run


def test_it_learns_from_photos_and_from_text_alone(run, dataset):
    photos = json.loads((dataset / "dataset.json").read_text())["splits"]["train"]
    assert len(open_records(run / "train_lmdb")) == 2 * len(photos) + SIMULATIONS * 3 * len(TEXT)
    captioner = Captioner.load(run / "model")
    own = captioner.caption(photos[0]["path"])[0]
    assert photos[0]["captions"][1].split()[1] in own["factual"].split()
    # A photo of a zebra lies about this far from the others, and in the direction of the words.
    row = np.stack(list(captioner.encoder.encode([photo["path"] for photo in photos]))).mean(axis=0)
    zebra, other = embed_texts(["a zebra", "a dog, a man and a girl"], "auto")
    (result,) = captioner.describe((row + zebra - other)[None], "fluent")
    assert "zebra" in result["factual"]
    assert result["term"] in result["caption"].split()


def test_a_model_from_before_phrasing_files_still_captions(run, tmp_path):
    model = shutil.copytree(run / "model", tmp_path / "model")
    (model / PHRASING_FILE).unlink()
    assert Captioner.load(model).caption(np.zeros((50, 50, 3), np.uint8))[0]["factual"]


@pytest.mark.caffe
def test_plain_caffe_trains_the_run(run, tmp_path):
    solver = (run / "solver.prototxt").read_text().replace("max_iter: 50", "max_iter: 1")
    (tmp_path / "solver").write_text(solver.replace(str(run / "snapshots"), str(tmp_path)))
    plain_caffe("train", "-solver", tmp_path / "solver", "-weights", run / "start.caffemodel")
    assert "lstm" in read_weights(tmp_path / "net_iter_1.caffemodel")


def test_text_is_refused_for_a_backbone_that_cannot_read_it(lab, dataset):
    assert "need BACKBONE=clip" in lab.prepare("captioner", dataset, "text", "--system", "imagenet", status=1)


def test_a_pattern_stands_for_each_of_its_choices():
    assert expansions("a {old|red} car {at night|}") == [
        "an old car at night",
        "an old car",
        "a red car at night",
        "a red car",
    ]


def test_a_noun_has_its_article_and_enters_the_vocabulary():
    copies = noun_sentences()
    assert copies["the inside of a laundromat"] == 4
    assert copies["an ostrich standing in a field"] == copies["a pile of paper clips"] == 2


def test_the_shared_space_discounts_what_captions_leave_unsaid():
    random = np.random.RandomState(0)
    texts = random.normal(0, 0.05, (2000, 16))
    light = random.normal(0, 0.5, (2000, 1)) * np.eye(16)[0]
    photos = 1 + texts / 2 + light + random.normal(0, 0.005, texts.shape)
    space = fit_space(photos[:1900], texts[:1900], np.full(1900, 5), texts, 16, 0)

    def found(seen, said):
        return np.mean(
            (seen @ (said / np.linalg.norm(said, axis=1, keepdims=True)).T).argmax(axis=1) == range(100)
        )

    assert found(photos[1900:] - 1, texts[1900:]) < 0.5
    assert found(space.of_photos(photos[1900:]), space.of_texts(texts[1900:])) > 0.9


def test_a_sentence_is_typical_if_those_about_similar_photos_agree_with_it():
    usual, odd, other = [2, 3, 4], [8, 9, 10], [5, 6, 7]
    sentences = [usual] * NEIGHBOURS + [odd] + [other] * (NEIGHBOURS + 1)
    examples, numbers = np.eye(2).repeat(NEIGHBOURS + 1, axis=0), np.arange(len(sentences))
    expected = [1 / NEIGHBOURS] * NEIGHBOURS + [-1] + [0] * (NEIGHBOURS + 1)
    assert typicality(sentences, numbers, examples, numbers) == pytest.approx(expected)
