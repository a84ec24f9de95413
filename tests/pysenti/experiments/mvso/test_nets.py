import numpy as np
import pytest

from pysenti.detection.hierarchy import level_labels, noun_and_adjective
from pysenti.experiments.mvso.nets import auxiliary_width, bank_net, parameter_count
from pysenti.experiments.mvso.report import BANK_LANGUAGES, BANKS, POOLS
from pysenti.formats.nets import find_layer
from pysenti.formats.network import Network
from pysenti.formats.prototxt import read_net
from tests.small_models import distance, random_weights
from tests.support import invoke


@pytest.fixture(scope="module")
def deploy_nets(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    invoke("pysenti-data", "prepare", "bank-nets", runs)
    assert len(list(runs.iterdir())) == 18
    return {
        runs / f"anp-{bank}-{language}" / "deploy.prototxt": figures[0]
        for bank, rows in BANKS.items()
        for language, figures in zip(BANK_LANGUAGES, rows)
    }


def test_the_18_nets_have_the_reports_parameter_counts(deploy_nets):
    assert {path: round(parameter_count(read_net(path)) / 1e6, 2) for path in deploy_nets} == deploy_nets


@pytest.mark.caffe
def test_real_caffe_loads_all_18_and_counts_alike(deploy_nets):
    import caffe

    for path, millions in deploy_nets.items():
        net = caffe.Net(str(path), caffe.TEST)
        assert round(sum(blob.count for blobs in net.params.values() for blob in blobs) / 1e6, 2) == millions


def test_the_english_inception_is_the_released_net():
    net = bank_net("inception", POOLS["hybrid"][0][0], "english").deploy()
    assert parameter_count(net) == 30_503_350
    assert [layer.name for layer in net.layer if layer.type == "InnerProduct"] == [
        "loss2/fc_expand",
        "loss2/classifier_en_expand",
    ]
    assert [spec.lr_mult for spec in find_layer(net, "loss2/fc_expand").param] == [10, 20]
    assert find_layer(net, "loss2/drop_fc").dropout_param.dropout_ratio == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("classes", "width"), [(50, None), (1561, None), (2382, 4096), (4342, 4352), (9918, 9984)]
)
def test_a_widened_head_is_never_narrower_than_its_classes(classes, width):
    assert auxiliary_width(classes) == width


def test_each_cut_inception_gives_that_heads_scores_in_the_full_net(engine):
    bank = bank_net("inception", 2100, "spanish")
    weights, shape = random_weights(bank.body), {"data": (1, 3, 224, 224)}
    photo = {"data": np.random.RandomState(0).normal(size=shape["data"])}
    full = engine.load(Network(bank.body, weights), shape, list(bank.heads.values()))(photo)
    for head, scores in bank.heads.items():
        cut = engine.load(Network(bank.deploy(head), weights), shape, [scores])(photo)
        assert distance(cut[scores], full[scores]) < 1e-6
    assert not any(layer.name.startswith("inception_4e") for layer in bank.deploy().layer)


@pytest.mark.parametrize(
    ("anp", "language", "noun", "adjective"),
    [
        ("old_house", "english", "house", "old"),
        ("老_房子", "chinese", "房子", "老"),
        ("casa_antigua", "spanish", "casa", "antigua"),
        ("vecchia_casa", "italian", "casa", "vecchia"),
        ("ville_sale", "french", "ville", "sale"),
        ("sunset", "english", "sunset", ""),
    ],
)
def test_an_anp_splits_by_its_languages_order(anp, language, noun, adjective):
    assert noun_and_adjective(anp, language) == (noun, adjective)


def test_classes_share_their_nouns_and_adjectives_numbers():
    assert level_labels(["old_house", "old_car", "new_car"], "english").tolist() == [[1, 0, 0], [1, 1, 0]]
