import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.base.errors import PysentiError
from pysenti.formats.prototxt import read_solver
from pysenti.training.logs import read_curves, read_seconds
from pysenti.training.plateau import plateau_rule
from tests.random_jobs import layer
from tests.small_models import write_lmdb
from tests.support import invoke

SCHEDULE = 'lr_policy: "multistep" gamma: 0.1 display: 20 average_loss: 20\n'


def rule_for(path, steps="stepvalue: 90000 stepvalue: 95000"):
    path.write_text(f"# stepvalue: 90000 was too late\n{SCHEDULE}{steps}")
    return plateau_rule(path, read_solver(path), 200)


def drops(rule, losses):
    found = []
    for iteration, loss in enumerate(losses):
        if rule.sees_plateau(iteration, loss) and rule.lower_rate_at(iteration):
            found.append(iteration)
    return found


@given(seed=st.integers(0, 1000), flat_from=st.integers(500, 3000))
def test_it_fires_on_a_plateau_and_not_before(tmp_path_factory, seed, flat_from):
    rule = rule_for(tmp_path_factory.mktemp("rule") / "solver")
    falling = 5 * np.exp(-np.minimum(np.arange(5000), flat_from) / 4000)
    first, *_ = drops(rule, falling * np.random.RandomState(seed).normal(1, 0.01, 5000))
    assert flat_from < first <= flat_from + 6 * 200


@pytest.mark.parametrize("steps", ["stepvalue: 90000 stepvalue: 95000", "stepvalue: [90000, 95000]"])
def test_each_drop_moves_one_step_in_the_file_and_keeps_its_comments(tmp_path, steps):
    path = tmp_path / "solver"
    found = drops(rule_for(path, steps), [2.0] * 5000)
    assert len(found) == 2
    assert list(read_solver(path).stepvalue) == found
    assert "# stepvalue: 90000 was too late" in path.read_text()


def test_a_request_that_cannot_work_is_named(tmp_path):
    path = tmp_path / "solver"
    path.write_text('lr_policy: "fixed" display: 20')
    with pytest.raises(PysentiError, match="solver: a plateau window needs"):
        plateau_rule(path, read_solver(path), 200)


def test_a_solver_from_an_earlier_release_keeps_its_rule(tmp_path):
    path = tmp_path / "solver"
    comment = "# plateau_window: 150  `pysenti train` moves the next stepvalue up when the loss stalls"
    path.write_text(f"{comment}\n{SCHEDULE}")
    assert [plateau_rule(path, read_solver(path), given).window for given in (None, 60)] == [150, 60]
    path.write_text(SCHEDULE)
    assert plateau_rule(path, read_solver(path), None) is None


def test_training_lowers_the_rate_where_the_solver_then_says(tmp_path, monkeypatch, engine):
    """The labels are noise, so the loss is flat. Caffe needs longer, since a signal must reach it in time."""
    monkeypatch.chdir(tmp_path)
    last = 20000 if engine.name == "caffe" else 400
    write_lmdb(tmp_path / "lmdb", [np.ones(2000)] * 8, [0, 1] * 4)
    (tmp_path / "net").write_text(
        layer("data", "Data", [], 'data_param { source: "lmdb" backend: LMDB batch_size: 2 }', ["x", "label"])
        + layer("scores", "InnerProduct", ["x"], "inner_product_param { num_output: 2 }")
        + layer("loss", "SoftmaxWithLoss", ["scores", "label"])
    )
    solver = tmp_path / "solver"
    solver.write_text(f'{SCHEDULE}net: "net" base_lr: 1e-4 max_iter: {last} stepvalue: {last - 1}')
    invoke("pysenti", "train", "-solver", solver, "--log", "log", "--plateau-window", 60)
    (step,) = read_solver(solver).stepvalue
    assert 160 <= step < last / 2
    assert re.search(rf"plateau.* {step}\n", (tmp_path / "log").read_text())
    rates = read_curves(tmp_path / "log")["rate"]
    assert rates == {at: pytest.approx(1e-4 if at < step else 1e-5) for at in range(0, last, 20)}


def test_wall_time_leaves_out_pauses(tmp_path):
    stamps = [
        ("0228 23:59:00", "Training on caffe in fp32"),
        ("0229 00:01:00", "Iteration 20"),
        ("0305 10:00:00", "Training on caffe in fp32"),
        ("0305 10:00:30", "Optimization Done."),
    ]
    (tmp_path / "log").write_text("".join(f"I{at}.000000  7 solver.cpp:1] {text}\n" for at, text in stamps))
    assert read_seconds(tmp_path / "log") == 150
