"""Training through the `caffe` program, given only files that have been checked."""

from __future__ import annotations

import signal
import subprocess
import tempfile
import time
from pathlib import Path
from threading import Thread

from pysenti.engines import Engine
from pysenti.engines.caffe.program import WORTH_SHOWING, running
from pysenti.formats.blobs import write_weights
from pysenti.formats.prototxt import write_prototxt
from pysenti.formats.schema import copied
from pysenti.formats.shapes import infer_shapes
from pysenti.training.job import Job
from pysenti.training.logs import LOSS_LINE
from pysenti.training.monitor import Monitor
from pysenti.training.snapshots import latest_snapshot, read_snapshot, write_state


def train(engine: Engine, job: Job, monitor: Monitor) -> None:
    """The program cannot change its rate, so at a plateau it stops and resumes with a new stepvalue."""
    while True:
        _run(engine, job, monitor)
        state = latest_snapshot(job.solver) if monitor.drop_wanted else None
        if state is None:
            return
        snapshot = read_snapshot(state, infer_shapes(job.solver.train_net_param), job.solver.type)
        if snapshot.iteration >= job.solver.max_iter:
            return
        monitor.lower_rate(snapshot.iteration)
        if monitor.stopped_by:
            return
        job = Job(job.solver, snapshot.weights, snapshot)


def _run(engine: Engine, job: Job, monitor: Monitor) -> None:
    solver = copied(job.solver)
    solver.ClearField("solver_mode")  # -gpu decides; "GPU" here would abort a CPU build
    solver.display = solver.display or 20  # the log is the only view of progress and of NaN
    with tempfile.TemporaryDirectory() as name:
        solver_path, weights, state = (Path(name, file) for file in ("solver", "caffemodel", "solverstate"))
        write_prototxt(solver_path, solver)
        start = []
        if job.weights:
            write_weights(weights, job.weights)
            start = [f"-weights={weights}"]
        if job.snapshot:
            write_state(state, job.snapshot, weights)
            start = [f"-snapshot={state}"]
        nets = [solver.train_net_param, *solver.test_net_param]
        with running(engine, nets, "train", f"-solver={solver_path}", *start) as (process, lines):
            for line in lines:
                monitor.relay(line, show=bool(WORTH_SHOWING.match(line)))
                if line.endswith("] Starting Optimization"):  # by now Caffe catches signals
                    arguments = (process, monitor, solver.snapshot_after_train)
                    Thread(target=_pass_on_signals, args=arguments, daemon=True).start()
                if progress := LOSS_LINE.search(line):
                    for read_by_now in (weights, state):  # a kill would leave these gigabytes behind
                        read_by_now.unlink(missing_ok=True)
                    monitor.reached(int(progress[1]), float(progress[2]))


def _pass_on_signals(process: subprocess.Popen, monitor: Monitor, snapshots_on_stop: bool) -> None:
    while process.poll() is None:
        stopping = monitor.stopped_by or monitor.drop_wanted
        if monitor.snapshot_wanted or (stopping and not snapshots_on_stop):
            monitor.snapshot_wanted = False
            process.send_signal(signal.SIGHUP)
        if stopping:
            process.send_signal(signal.SIGINT)
            return
        time.sleep(0.1)
