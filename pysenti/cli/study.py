"""`pysenti study`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Callable

import click

from pysenti.cli.options import EXISTING_FOLDER, FOLDER, together
from pysenti.experiments.shin.study.tasks import TASKS

if TYPE_CHECKING:
    from pysenti.experiments.shin.study.material import Material

EXISTING_PATH = click.Path(exists=True, path_type=Path)
labels_argument = click.argument("folder", type=EXISTING_FOLDER, metavar="LABELS")
runs_argument = click.argument("runs", type=EXISTING_PATH, nargs=-1, required=True, metavar="RUN...")


def sample_options(task: str) -> Callable:
    return together(
        click.option("--out", type=FOLDER, required=True, help="A new folder for the study."),
        click.option("--images", type=EXISTING_FOLDER, help="Where relative paths of photos start."),
        click.option(
            "--size",
            type=click.IntRange(min=1),
            default=TASKS[task].paper_photos,
            show_default=True,
            help="The number of photos. The default is the paper's.",
        ),
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True),
    )


def make(material: Material, out: Path, size: int, seed: int) -> None:
    from pysenti.experiments.shin.study.folder import ANSWERS_FOLDER, RATER_FOLDER
    from pysenti.experiments.shin.study.sampling import make_study

    questions = make_study(material, out, size, seed).questions
    click.echo(f"{len(questions):,} questions on {len({question.photo for question in questions}):,} photos.")
    click.echo(f"Send raters {out / RATER_FOLDER} alone; they open its index.html.")
    click.echo(f"Put the files that they save in {out / ANSWERS_FOLDER}.")


@click.group("study")
def command() -> None:
    """Run the human studies of Shin et al., on a page that raters open in their browser."""


@command.command()
@labels_argument
@sample_options("labels")
def labels(folder: Path, out: Path, images: Path | None, size: int, seed: int) -> None:
    """Ask which of a photo's labels are inappropriate.

    LABELS is a folder from `pysenti-data labels`.
    """
    from pysenti.experiments.shin.study.material import label_material

    make(label_material(folder, images), out, size, seed)


@command.command()
@labels_argument
@sample_options("classes")
def classes(folder: Path, out: Path, images: Path | None, size: int, seed: int) -> None:
    """Ask for the class of test photos.

    LABELS is a folder from `pysenti-data labels` or `pysenti-data style`.
    """
    from pysenti.experiments.shin.study.material import class_material

    make(class_material(folder, images), out, size, seed)


@command.command()
@runs_argument
@sample_options("terms")
def terms(runs: tuple[Path, ...], out: Path, images: Path | None, size: int, seed: int) -> None:
    """Ask whether a caption's sentiment term is appropriate.

    RUN is a caption run's folder, or a .jsonl file from `pysenti caption --out`.
    """
    from pysenti.experiments.shin.study.material import caption_material

    make(caption_material("terms", runs, images), out, size, seed)


@command.command()
@runs_argument
@sample_options("ranks")
def ranks(runs: tuple[Path, ...], out: Path, images: Path | None, size: int, seed: int) -> None:
    """Ask for a ranking of the systems' captions.

    RUN is a caption run's folder, or a .jsonl file from `pysenti caption --out`.
    """
    from pysenti.experiments.shin.study.material import caption_material

    make(caption_material("ranks", runs, images), out, size, seed)


@command.command()
@click.argument("folder", type=EXISTING_FOLDER, metavar="STUDY")
@click.option("--photos-url", required=True, metavar="URL", help="Where you serve STUDY/rater/photos.")
def mturk(folder: Path, photos_url: str) -> None:
    """Write a Mechanical Turk layout and batch in STUDY/mturk, for an existing requester account."""
    from pysenti.experiments.shin.study.folder import Study
    from pysenti.experiments.shin.study.mturk import write_project

    if not photos_url.startswith("https://") or {"?", "#"} & set(photos_url):
        raise click.BadParameter("it must be a folder's https:// address", param_hint="--photos-url")
    study, out = Study.read(folder), folder / "mturk"
    write_project(study, out, photos_url)
    click.echo(f"Paste {out / 'layout.html'} as the project's layout.")
    click.echo(f"Publish {out / 'batch.csv'}, which has {len(study.questions):,} HITs.")


@command.command()
@click.argument("paths", type=EXISTING_PATH, nargs=-1, required=True, metavar="STUDY... [ANSWERS]...")
@click.option("--out", type=FOLDER, help="Also save the tables here, as Markdown, CSV and LaTeX.")
@click.option("--overwrite", is_flag=True, help="Replace tables in --out that you made or edited.")
def results(paths: tuple[Path, ...], out: Path | None, overwrite: bool) -> None:
    """Compute the paper's tables from the answers.

    Answers are the files in each STUDY/answers and any that you name: files that the page saved, and
    Mechanical Turk's batch results.
    """
    from pysenti.experiments.shin.study.answers import read_rated
    from pysenti.experiments.shin.study.results import report

    click.echo(report(read_rated(paths), out, overwrite), nl=False)
