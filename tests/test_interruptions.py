"""Commands that are killed, that run out of room or that meet one another, and models from strangers."""

import json
import multiprocessing
import os
import random
import resource
import select
import shutil
import signal
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest

from pysenti.analysis.result_file import ResultFile, Resumed
from pysenti.analysis.tables import Table
from pysenti.base.files import exclusive, staged
from pysenti.encoders.backbones import Backbone
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.blobs import write_weights
from tests.small_models import slim_vgg, slim_vgg_weights, write_photos
from tests.support import invoke

# PyTorch's threads do not outlive a fork, so commands fork from a process that has run nothing.
CHILDREN = multiprocessing.get_context("forkserver")
CHILDREN.set_forkserver_preload(
    [
        "pytest",
        "pysenti.experiments.shin.classifiers.experiment",
        "pysenti.experiments.finish",
        "pysenti.engines.torch.training",
    ]
)
KILLED = -signal.SIGKILL
CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.truncate")

PREPARE = "prepare classifier lists runs/a --images photos --backbone vgg16 --weights slim --max-iter 4"
DETECT = "pysenti detect photos --model runs/a/model --precision fp32 --out found.csv"
FEATURES = "pysenti features photos --model runs/a/model --precision fp32 --out rows.npy"
PACKAGE = "pysenti package runs/a"
TRAIN = "pysenti train -solver runs/a/solver.prototxt -weights runs/a/start.caffemodel --resume"
STEPS = [
    "pysenti-data labels labels.csv lists --labels --images photos",
    "pysenti-data lmdb lists/train.txt lmdb --root photos --size 32 --overwrite",
    f"pysenti-data {PREPARE}",
    TRAIN,
    PACKAGE,
    DETECT,
    FEATURES,
]


def command(line, status=0):
    with patch.object(Backbone, "net", lambda backbone: slim_vgg(backbone.stages)):
        return invoke(*line.split(), status=status)


def in_child(action, *arguments, context=CHILDREN):
    child = context.Process(target=action, args=arguments)
    child.start()
    child.join()
    return child.exitcode


def die_at(moment, action):
    """SIGKILL just before that change to a file."""
    changes = count()

    def watch(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in CHANGES) and next(changes) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    action()


def outputs(folder):
    """What users see. An LMDB's own lock file differs from run to run."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path: (folder / path).read_bytes()
        for path in paths
        if not any(part.startswith(".") or "_earlier_" in part for part in path.parts)
        and path.name != "lock.mdb"
    }


def drafts(folder):
    return [path for path in folder.rglob(".*.draft*") if path.is_dir() or path.stat().st_size > 10_000]


def restore(copy, folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(copy, folder, dirs_exist_ok=True)  # with the dates, so nothing counts as changed


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """A working folder, and copies of it before each step and after the last."""
    base = tmp_path_factory.mktemp("stages")
    work = base / "work"
    rows = [f"{path.name},{colour}" for path, colour in write_photos(work / "photos", each=4).items()]
    (work / "labels.csv").write_text("\n".join(["image,label", *rows]))
    write_weights(work / "slim", slim_vgg_weights(slim_vgg()))
    with pytest.MonkeyPatch.context() as patches:
        patches.chdir(work)
        copies = [shutil.copytree(work, base / "0")]
        for line in STEPS:
            command(line)
            copies.append(shutil.copytree(work, base / str(len(copies))))
    return work, copies


@pytest.fixture
def finished(stages, monkeypatch):
    work, copies = stages
    restore(copies[-1], work)
    monkeypatch.chdir(work)
    return work


@pytest.mark.parametrize("line", STEPS, ids=lambda line: line.split()[1])
def test_a_killed_command_ends_as_one_left_alone(stages, finished, line):
    before, after = stages[1][STEPS.index(line) :][:2]
    restore(before, finished)
    for moment in random.Random(line).sample(range(2, 14), 2):
        assert in_child(die_at, moment, partial(command, line)) in (KILLED, 0)
        assert outputs(before).items() <= outputs(finished).items()
    command(line)
    assert outputs(finished) == outputs(after)
    assert not drafts(finished)


def replace_folder():
    with exclusive(Path("out")), staged(Path("out")) as draft:
        draft.mkdir()
        for name in "ab":
            (draft / name).write_text("new")


def fill_run(seed):
    run = RunFolder(Path("out"), {"seed": seed})
    with run.claim(ready=run.solver) as unfilled:
        for path in (run.path / "a", run.path / "z", run.solver) * unfilled:
            with staged(path) as draft:
                draft.write_text(str(seed))


def write_results(photos):
    file = Resumed(ResultFile(Path("out.csv"), "settings", ["image"], dict), photos, None, overwrite=False)
    list(file.append({"image": photos[index]} for index in file.pending))


def each_kill(action, start):
    """Yields after a kill at each of the action's changes in turn, from what `start` leaves."""
    for moment in count():
        for path in Path().iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        start()
        status = in_child(die_at, moment, action, context=multiprocessing.get_context("fork"))
        if status == 0:
            assert moment > 3
            return
        assert status == KILLED
        yield


def test_no_kill_loses_the_folder_that_is_being_replaced(tmp_path, monkeypatch):
    def start():
        Path("out").mkdir()
        for name in "ab":
            Path("out", name).write_text("old")

    monkeypatch.chdir(tmp_path)
    for _ in each_kill(replace_folder, start):
        with exclusive(Path("out")):
            assert [path.read_text() for path in Path("out").iterdir()] in (["old"] * 2, ["new"] * 2)
        assert set(os.listdir()) <= {"out", ".out.lock"}


@pytest.mark.parametrize("start", [int, partial(fill_run, 1)], ids=["new", "untrained"])
def test_no_kill_leaves_a_run_folder_stuck_or_mixed(tmp_path, monkeypatch, start):
    monkeypatch.chdir(tmp_path)
    for _ in each_kill(partial(fill_run, 2), start):
        fill_run(1)
        assert [Path("out", name).read_text() for name in ("a", "z", "solver.prototxt")] == ["1"] * 3


def test_no_kill_takes_rows_from_a_result_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in each_kill(partial(write_results, "abc"), partial(write_results, "ab")):
        assert Path("out.csv").read_text().startswith("image\na\nb\n")
        write_results("abc")
        assert Path("out.csv").read_text() == "image\na\nb\nc\n"


def without_room(line, named):
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
    assert f"{named}: File too large" in command(line, status=1)


@pytest.mark.parametrize(
    "line, named",
    # Under this limit, Caffe would fail sooner, in writing its net to a temporary file.
    [(PACKAGE, "runs/a/model"), pytest.param(DETECT, "found.csv", marks=pytest.mark.torch)],
)
def test_a_failed_write_is_named_and_loses_nothing(stages, finished, line, named):
    added = Path(shutil.copy("photos/red 0.png", "photos/new.png"))  # so that there is a row to write
    assert in_child(without_room, line, named) == 0
    added.unlink()
    assert outputs(finished) == outputs(stages[1][-1])
    assert not drafts(finished)


def test_a_second_command_is_turned_away(stages, finished):
    for line, path in {
        STEPS[2]: "runs/a",
        TRAIN: "runs/a/snapshots/net_iter",
        PACKAGE: "runs/a",
        DETECT: "found.csv",
        FEATURES: "rows.npy",
    }.items():
        with exclusive(Path(path)):
            assert "another command is writing it" in command(line, status=1)
    assert outputs(finished) == outputs(stages[1][-1])


def test_a_changed_setting_photo_or_model_is_never_served_the_old_result(stages, finished):
    for option in ("--seed 1", "--max-iter 3", "--loss sigmoid", "--route photos"):
        assert "holds a run that differs" in command(f"{STEPS[2]} {option}", status=1)
    assert outputs(finished) == outputs(stages[1][-1])
    shutil.copyfile("photos/blue 0.png", "photos/red 0.png")
    write_weights(Path("slim"), slim_vgg_weights(slim_vgg(), seed=1))
    assert "differs in its data, its starting weights" in command(STEPS[2], status=1)
    assert "from other photos" in command(FEATURES, status=1)
    assert ": 1 new results" in command(DETECT)
    Path("runs/a/model/sentiment.caffemodel").touch()
    assert ": 0 new results" in command(DETECT)
    Path("runs/a/model/labels.txt").write_text("one\ntwo\nthree\n")
    assert "these settings did not write it" in command(DETECT, status=1)


@pytest.mark.caffe
def test_caffe_ends_with_the_command_that_started_it(finished, tmp_path):
    solver = Path("runs/a/solver.prototxt")
    kept = [
        line
        for line in solver.read_text().splitlines()
        if not line.startswith(("test_", "max_iter", "snapshot:", "display"))
    ]
    # A Caffe that logs would die of the broken pipe.
    solver.write_text("\n".join([*kept, "max_iter: 1000000", "display: 1000000"]))
    program, *arguments = TRAIN.replace("--resume", "").split()
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
    ) as process:
        lines = (line for line in process.stderr if b"Iteration 0, lr" in line)
        caffe = int(next(lines).split()[2])
        process.kill()
        ended = select.select([process.stdout], [], [], 30)[0]  # Caffe holds this pipe open while it lives
        if not ended:
            os.kill(caffe, signal.SIGKILL)
    assert ended
    assert not list(tmp_path.glob("*/caffemodel"))


def layer(kind, settings, bottom='bottom: "data"'):
    return f'layer {{ name: "odd" type: "{kind}" {bottom} top: "odd" {settings} }}'


@pytest.mark.parametrize(
    "added, message",
    [
        (layer("Tile", "tile_param { axis: 1 tiles: 10000 }"), "values at once"),
        (layer("Tile", "tile_param { axis: 1 tiles: 2000000000 }"), "more than Caffe can hold"),
        (layer("Pooling", "pooling_param { kernel_size: 30000 pad: 29999 stride: 30000 }"), "values at once"),
        (layer("Pooling", "pooling_param { kernel_size: 1 stride: 4000000000 }"), "stride or pad is above"),
        (layer("LRN", "lrn_param { local_size: 999999 }"), "values at once"),
        (layer("Reshape", f"reshape_param {{ shape {{ {'dim: 1 ' * 40} dim: -1 }} }}"), "32 axes"),
        (layer("Python", ""), "may not run code"),
        (layer("Data", 'data_param { source: "lmdb" backend: LMDB batch_size: 1 }', ""), "not a deploy net"),
        (layer("ImageData", 'image_data_param { source: "lists/train.txt" }', ""), "reads data"),
        ("# padding\n" * 100_000, "at most 1,000,000 bytes"),
    ],
    ids=count(),
)
def test_a_strangers_net_is_refused(finished, added, message):
    with Path("runs/a/model/sentiment.prototxt").open("a") as net:
        net.write(added)
    assert message in command(DETECT, status=1)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"weights": "../start.caffemodel"}, "not a file of this folder"),
        ({"net": "/sentiment.prototxt"}, "not a file of this folder"),
        ({"resize": float("inf")}, "a setting is missing or wrong"),
        ({"resize": 4096, "crop": 4096}, "values at once"),
    ],
)
def test_a_strangers_settings_are_refused(finished, change, message):
    path = Path("runs/a/model/model.json")
    settings = json.loads(path.read_text())
    settings["cnns"][0].update(change)
    path.write_text(json.dumps(settings))
    assert message in command(DETECT, status=1)


def test_a_run_name_that_a_solver_cannot_hold_is_refused(finished):
    assert "must be valid UTF-8" in command(STEPS[2].replace("runs/a", "runs/\udcff"), status=1)


def test_a_name_stays_text_in_a_table_and_its_note():
    table = Table(["<b>"], [["$x_1% #"]], "Runs: <b>")
    assert "<b>" not in table.markdown()
    assert r"\$x\_1\% \#" in table.latex()
