"""One command for each experiment, which calls the commands of its steps while it holds the run's lock."""

from __future__ import annotations

import shlex
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Callable, Dict, Iterator

import click

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.captioning.methods import SYSTEMS
from pysenti.experiments.mvso.recipes import BEST_HEAD, RECIPES

# The variables that each step takes, as its options of the same name.
DEVICE = "ENGINE GPU"
PREPARE = f"{DEVICE} SEED MAX_ITER BACKBONE WEIGHTS BLOB SIZE MEAN"
POOLS = "SEED IMAGES TAG_LIST MIN_PHOTOS MAX_PHOTOS TEST_SHARE VAL_SHARE"
BANK = "ANP_LANG HEAD HIERARCHY BATCH RATE PLATEAU_WINDOW"
FLUENT = f"{DEVICE} SEED MODEL IMAGES PAIRS EVERYDAY"
POLARITY = f"{DEVICE} PRECISION IMAGES FOLDS SEED"
SECOND_MODELS = {name: system.second_model for name, system in SYSTEMS.items() if system.second_model}
# Those that several experiments share.
TRAINING = f"{PREPARE} TRAIN PRECISION ALLOW_FRESH"
CAPTIONS = f"{TRAINING} DATA DATASET TEXT BIGRAMS {' '.join(SECOND_MODELS.values())}"
LABELS = "SEED IMAGES CLASSES COMMENTS LABELS"
OPTIONS = {"ANP_LANG": "language", "TEST_SHARE": "test", "VAL_SHARE": "val"}
OPTIONS.update(dict.fromkeys(SECOND_MODELS.values(), "second-model"))
DEFAULTS = {"DATASET": "flickr8k", "SYSTEM": "imagenet+", "ANP_LANG": "english", "TRAIN": "yes"}
DEFAULTS["ALLOW_FRESH"] = "no"


class Variables(Dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise PysentiError(f"this experiment needs {name}=; see `make help`")

    def options(self, names: str) -> list[str]:
        given = filter(self.__contains__, names.split())
        return [f"--{OPTIONS.get(name, name.lower().replace('_', '-'))}={self[name]}" for name in given]

    def folder(self, usual_name: str) -> Path:
        name = self.get("RUN", usual_name)
        if (
            Path(name).name != name
            or name.startswith(".")
            or not name.isprintable()
            or name in ("cache", "tables", "demo")
        ):
            raise PysentiError(f"{name!a} cannot name a run: it needs a folder of its own in runs/")
        return Path("runs", name)

    @contextmanager
    def run(self, usual_name: str) -> Iterator[tuple[Path, Path]]:
        """The run's folder, locked, and the folder for its lists."""
        from pysenti.experiments.run_folder import locked

        with locked(path := self.folder(usual_name)):
            yield path, path.parent / "cache" / path.name


def step(command: str, options: list[str], *arguments: object) -> None:
    from data_tools.cli import main as data_main
    from pysenti.cli import main

    program, *words = command.split()
    paths = list(map(str, arguments))
    words += [*options, *["--"] * any(path.startswith("-") for path in paths), *paths]
    note(f"+ {shlex.join([program, *words])}")
    (main if program == "pysenti" else data_main).main(words, program, standalone_mode=False)


def finish(path: Path, given: Variables) -> None:
    """Train, package and evaluate, as far as each is out of date."""
    from pysenti.experiments.run_folder import RunFolder

    run, device = RunFolder.open(path), given.options(DEVICE)
    if given["TRAIN"] == "no":
        click.echo(f"{path} is ready to train")
        return
    if not run.is_packaged():
        fresh = ["--allow-fresh"] * (given["ALLOW_FRESH"] == "yes")
        step("pysenti train", [*run.training_options(), *device, *given.options("PRECISION"), *fresh])
        step("pysenti package", device, path)
    if not run.is_scored():
        step("pysenti evaluate", device, path)
    click.echo(f"The scores are in {run.results}")


def captions(given: Variables) -> None:
    dataset, system = given["DATASET"], given["SYSTEM"]
    with given.run(f"{dataset}-{system}") as (run, lists):
        texts = [f"--text={path}" for path in given.get("TEXT", "").split(",") if path]
        step("pysenti-data captions", texts, dataset, given["DATA"], lists)
        names = f"{PREPARE} SYSTEM BIGRAMS LSTM_FROM {SECOND_MODELS.get(system, '')}"
        step("pysenti-data prepare captioner", given.options(names), lists, run)
        finish(run, given)


def caption_table(given: Variables) -> None:
    """ImageNet and Bigram differ from ImageNet+ only in the insertion, so they take its LSTM."""
    systems = [
        "imagenet+",
        "imagenet",
        "bigram",
        *(name for name in SECOND_MODELS if SECOND_MODELS[name] in given),
    ]
    runs = [f"{given.get('RUN', given['DATASET'])}-{system}" for system in systems]
    for system, run in zip(systems, runs):
        shared = {"LSTM_FROM": f"runs/{runs[0]}"} if system in ("imagenet", "bigram") else {}
        captions(Variables({**given, **shared, "SYSTEM": system, "RUN": run, "TRAIN": "yes"}))
    step("pysenti table captions", [], *(f"runs/{run}" for run in runs))


def classifier(experiment: str, given: Variables) -> None:
    classes = given.get("CLASSES", "20")
    size = classes if classes in ("20", "50", "100", "paper") else "custom"
    with given.run("style" if experiment == "style" else f"{experiment}-{size}") as (run, lists):
        if experiment == "style":
            step("pysenti-data style", given.options("SEED"), given["DATA"], lists)
        else:
            options = [
                f"--images={given['IMAGES']}",
                *given.options("SEED CLASSES"),
                *["--labels"] * ("LABELS" in given),
            ]
            step("pysenti-data labels", options, given.get("LABELS") or given["COMMENTS"], lists)
        if experiment == "sift":
            step("pysenti sift", given.options("IMAGES SEED"), lists, run)
            return
        options = given.options(f"{PREPARE} ROUTE {'IMAGES LOSS' * (experiment == 'sentiment')}")
        step("pysenti-data prepare classifier", [f"--experiment={experiment}", *options], lists, run)
        finish(run, given)


def bank(recipe: str, given: Variables) -> None:
    if given.get("HEAD") == BEST_HEAD:
        given.setdefault("VAL_SHARE", "0.1")
    backbone = f"-{Path(given['BACKBONE']).stem}" if "BACKBONE" in given else ""
    with given.run(f"anp-{recipe}-{given['ANP_LANG']}{backbone}") as (run, lists):
        step("pysenti-data pools", given.options(POOLS), given["DATA"], lists)
        step(
            "pysenti-data prepare bank",
            [f"--recipe={recipe}", *given.options(f"{PREPARE} {BANK}")],
            lists,
            run,
        )
        finish(run, given)


def fluent(given: Variables) -> None:
    with given.run("fluent") as (run, _):
        step("pysenti-data fluent", given.options(FLUENT), given["RATINGS"], run / "model")


def polarity(given: Variables) -> None:
    step("pysenti polarity", given.options(POLARITY), given["DATA"], given.folder("polarity"))


def clip_bank(given: Variables) -> None:
    if given.setdefault("BACKBONE", "clip") != "clip":
        raise PysentiError("anp-clip has no other backbone; give BACKBONE= to anp-caffenet")
    given.setdefault("RUN", f"anp-clip-{given['ANP_LANG']}")
    bank("caffenet", given)


# Each one's function, and the variables that it reads besides RUN.
EXPERIMENTS: dict[str, tuple[Callable[[Variables], None], str]] = {
    "captions": (captions, f"{CAPTIONS} SYSTEM LSTM_FROM"),
    "caption-table": (caption_table, CAPTIONS),
    "fluent": (fluent, f"{FLUENT} RATINGS"),
    "polarity": (polarity, f"{POLARITY} DATA"),
    "sentiment": (partial(classifier, "sentiment"), f"{TRAINING} {LABELS} LOSS ROUTE"),
    "style": (partial(classifier, "style"), f"{TRAINING} DATA ROUTE"),
    "sift": (partial(classifier, "sift"), f"ENGINE {LABELS}"),
    **{f"anp-{name}": (partial(bank, name), f"{TRAINING} {POOLS} {BANK} DATA") for name in RECIPES},
    "anp-clip": (clip_bank, f"{TRAINING} {POOLS} {BANK} DATA"),
}
KNOWN = {"RUN", *(name for _, names in EXPERIMENTS.values() for name in names.split())}


@click.command("run")
@click.argument("experiment", type=click.Choice(list(EXPERIMENTS)), metavar="EXPERIMENT")
@click.argument("assignments", nargs=-1, metavar="NAME=VALUE...")
def command(experiment: str, assignments: tuple[str, ...]) -> None:
    """Run an experiment from raw data to scores, in runs/. Type it again to go on after a stop.

    EXPERIMENT and the variables are those of the make targets, which call this command.
    """
    given, (function, used) = Variables(DEFAULTS), EXPERIMENTS[experiment]
    for name, equals, value in (assignment.partition("=") for assignment in assignments):
        if name not in KNOWN or not equals:
            raise PysentiError(f"no experiment takes {name}=; the variables are {', '.join(sorted(KNOWN))}")
        if value and name in ("TRAIN", "ALLOW_FRESH") and value not in ("yes", "no"):
            raise PysentiError(f"{name} is yes or no")
        if name not in ("RUN", *used.split()):  # not an error, since one make may have several targets
            note(f"{experiment} does not use {name}=")
        elif value:
            given[name] = value
    function(given)
