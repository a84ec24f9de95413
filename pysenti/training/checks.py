"""Checking a solver, its nets and its starting point before an engine sees them."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from pysenti.base.errors import PysentiError, about
from pysenti.formats.nets import has_data, has_loss, resolve
from pysenti.formats.prototxt import SOLVER_TYPES, read_net, read_solver, upgrade_net
from pysenti.formats.schema import TEST, TRAIN, Message, NetState, copied
from pysenti.formats.shapes import ShapedLayer, infer_shapes
from pysenti.training.job import Job
from pysenti.training.label_check import check_labels
from pysenti.training.schedule import POLICIES
from pysenti.training.snapshots import read_snapshot
from pysenti.training.starting_weights import starting_weights

NET_FIELDS = ("net", "net_param", "train_net", "train_net_param")


def load_solver(path: Path, stages: Sequence[str] = (), level: int | None = None, kind: str = "") -> Message:
    """The solver with its nets resolved and checked. As in Caffe, only the train net gets the stages."""
    solver = read_solver(path)
    solver.type = kind or solver.type
    solver.weights[:] = [name.strip() for names in solver.weights for name in names.split(",")]
    solver.train_state.MergeFrom(NetState(stage=stages, level=level))
    solver.snapshot_prefix = solver.snapshot_prefix or str(path.with_suffix(""))
    with about(path):
        _check_settings(solver)
    main = next(getattr(solver, field) for field in NET_FIELDS if solver.HasField(field))
    tests = [*solver.test_net_param, *solver.test_net]
    if solver.HasField("net") or solver.HasField("net_param"):
        tests += [main] * (len(solver.test_iter) - len(tests))
    states = list(solver.test_state) or [NetState()] * len(tests)
    if not len(tests) == len(solver.test_iter) == len(states):
        raise PysentiError(f"{path}: each test net needs one test_iter, and one test_state or none")
    train_net = _resolved(main, TRAIN, solver.train_state, path)
    test_nets = [_resolved(source, TEST, state, path) for source, state in zip(tests, states)]
    for field in (*NET_FIELDS, "test_net", "test_net_param", "train_state", "test_state"):
        solver.ClearField(field)
    solver.train_net_param.CopyFrom(train_net)
    solver.test_net_param.extend(test_nets)
    return solver


def check_trainable(solver: Message) -> None:
    """For a solver that runs by itself. A script may supply its own data, gradients and number of steps."""
    if not has_data(solver.train_net_param):
        raise PysentiError("its net has no data layer to learn from")
    if not has_loss(solver.train_net_param):
        raise PysentiError("its net has no loss")
    if solver.max_iter < 1:
        raise PysentiError("max_iter must be 1 or more")


def prepare_job(solver: Message, weights: Sequence[Path], snapshot: Path | None, allow_fresh: bool) -> Job:
    shaped = infer_shapes(solver.train_net_param)
    test_nets = [infer_shapes(net) for net in solver.test_net_param]
    _check_sharing(shaped, test_nets)
    weights = weights or list(map(Path, solver.weights))
    solver.ClearField("weights")  # which Caffe 1.0 does not know
    resumed = read_snapshot(snapshot, shaped, solver.type) if snapshot else None
    start = resumed.weights if resumed else starting_weights(shaped, weights, allow_fresh)
    for net in (shaped, *test_nets):
        check_labels(net, warn_if_sorted=net is shaped)
    return Job(solver, start, resumed)


def _resolved(source: str | Message, phase: int, state: Message, solver_path: Path) -> Message:
    net = read_net(Path(source)) if isinstance(source, str) else upgrade_net(copied(source))
    with about(source if isinstance(source, str) else solver_path):
        net = resolve(net, phase, state.stage, state.level if state.HasField("level") else None)
        infer_shapes(net)
    return net


def _check_settings(solver: Message) -> None:
    faults = {
        f"it must have exactly one of {', '.join(NET_FIELDS)}": sum(map(solver.HasField, NET_FIELDS)) != 1,
        f"type '{solver.type}' is not one of {', '.join(SOLVER_TYPES.values())}": solver.type
        not in SOLVER_TYPES.values(),
        f"lr_policy '{solver.lr_policy}' is not one of {', '.join(POLICIES)}": solver.lr_policy
        not in POLICIES,
        "lr_policy 'step' needs a stepsize above 0": solver.lr_policy == "step" and solver.stepsize < 1,
        "regularization_type must be L1 or L2": solver.regularization_type not in ("L1", "L2"),
        "iter_size and average_loss must be 1 or more": min(solver.iter_size, solver.average_loss) < 1,
        "lr_policy 'poly' needs a max_iter": solver.lr_policy == "poly" and solver.max_iter < 1,
        f"type '{solver.type}' takes no momentum": solver.type in ("AdaGrad", "RMSProp") and solver.momentum,
        "rms_decay must be from 0 to below 1": solver.type == "RMSProp" and not 0 <= solver.rms_decay < 1,
        "a test net needs a test_interval above 0": solver.test_iter and solver.test_interval < 1,
    }
    for cause, found in faults.items():
        if found:
            raise PysentiError(cause)


def _check_sharing(train_net: list[ShapedLayer], test_nets: list[list[ShapedLayer]]) -> None:
    trained = {step.layer.name: step.params for step in train_net}
    for step in (step for net in test_nets for step in net):
        if trained.get(step.layer.name, step.params) != step.params:
            raise PysentiError(
                f"layer '{step.layer.name}' has other weight shapes in the test net than in training"
            )
