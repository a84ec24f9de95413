from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.captioning.methods import SYSTEMS
from pysenti.cli.options import EXISTING_FILE, EXISTING_FOLDER, FOLDER, device_options, together
from pysenti.detection.names import language_name
from pysenti.engines import choose_engine
from pysenti.experiments.mvso.recipes import BEST_HEAD, HEADS, RECIPES

FILE_NAME = click.Path(exists=True, dir_okay=False)  # as text, which is how run.json keeps it
BACKBONE = "vgg19|vgg16|resnet50|clip|FILE"
own_backbone_options = together(
    click.option("--blob", help="The features of a backbone that is your own prototxt."),
    click.option("--size", "crop", type=click.IntRange(1, 2048), help="Its input's width and height."),
    click.option("--mean", metavar="FILE|B,G,R", help="Its mean, or a bank's mean image."),
)
backbone_options = together(
    click.option("--backbone", metavar=BACKBONE, default="vgg19", show_default=True),
    click.option("--weights", type=FILE_NAME, help="The CNN's caffemodel. By default, timm's weights."),
    own_backbone_options,
)
run_options = together(
    click.argument("dataset", type=EXISTING_FOLDER),
    click.argument("run", type=FOLDER),
    click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True),
    click.option("--max-iter", type=click.IntRange(1, 2**31 - 1), help="By default, set by the data's size."),
    device_options,
)


@click.group("prepare")
def command() -> None:
    """Fill a run folder with LMDBs, nets and a solver."""


@command.command()
@run_options
@backbone_options
@click.option("--system", type=click.Choice(list(SYSTEMS)), required=True)
@click.option(
    "--second-model", type=EXISTING_FOLDER, help="The style or the sentiment network's model folder."
)
@click.option("--bigrams", type=EXISTING_FILE, help="Lines of 'term noun count', for the bigram system.")
@click.option("--lstm-from", type=EXISTING_FOLDER, help="A trained run of another system with the same LSTM.")
def captioner(
    dataset: Path,
    run: Path,
    engine: str | None,
    gpu: str | None,
    bigrams: Path | None,
    lstm_from: Path | None,
    second_model: Path | None,
    **options: Any,
) -> None:
    """For an LSTM, from the folder that `captions` wrote."""
    from pysenti.captioning.dataset import load_dataset
    from pysenti.experiments.shin.captions.prepare import CaptionSettings, prepare

    second = str(second_model) if second_model and SYSTEMS[options["system"]].second_model else None
    settings = CaptionSettings(second_model=second, **options).completed()
    precision = "auto" if settings.backbone == "clip" else "fp32"  # the paper's rows are exact
    prepare(load_dataset(dataset), run, settings, choose_engine(engine, gpu, precision), bigrams, lstm_from)


@command.command()
@run_options
@backbone_options
@click.option(
    "--experiment", type=click.Choice(["sentiment", "style"]), default="sentiment", show_default=True
)
@click.option("--images", type=EXISTING_FOLDER, help="The folder that the lists' paths start from.")
@click.option("--loss", type=click.Choice(["softmax", "sigmoid"]), default="softmax", show_default=True)
@click.option(
    "--route",
    type=click.Choice(["auto", "cache", "photos"]),
    default="auto",
    help="Learn from the frozen layers' cached output (cache, or auto), or from random crops of photos.",
)
def classifier(
    dataset: Path, run: Path, images: Path | None, engine: str | None, gpu: str | None, **options: Any
) -> None:
    """For fine-tuning from fc6, from the folder that `labels` or `style` wrote."""
    from pysenti.experiments.label_lists import LabelledPhotos
    from pysenti.experiments.shin.classifiers.experiment import ClassifierSettings, prepare

    prepare(
        LabelledPhotos.read(dataset, images), run, ClassifierSettings(**options), choose_engine(engine, gpu)
    )


@command.command()
@run_options
@click.option("--recipe", "bank", type=click.Choice(list(RECIPES)), required=True)
@click.option("--language", type=language_name, metavar="NAME", default="english", show_default=True)
@click.option("--backbone", metavar=BACKBONE, help="A pretrained net in place of the recipe's.")
@click.option("--weights", metavar="FILE|ilsvrc|scratch", help="What to start from. By default, ILSVRC's.")
@own_backbone_options
@click.option(
    "--head", type=click.Choice([*HEADS, BEST_HEAD]), help="Inception's to keep. best needs a val.txt."
)
@click.option(
    "--hierarchy", type=click.FloatRange(0, 100), default=0.0, help="The weight of noun and adjective losses."
)
@click.option("--batch", type=click.IntRange(1, 65536), help="In place of the recipe's.")
@click.option("--rate", type=click.FloatRange(0, 10, min_open=True), help="In place of the recipe's.")
@click.option(
    "--plateau-window",
    type=click.IntRange(0),
    help="In iterations; 0 for no plateau rule. By default, an epoch.",
)
def bank(dataset: Path, run: Path, engine: str | None, gpu: str | None, **options: Any) -> None:
    """For an ANP detector bank, from the folder that `pools` wrote."""
    from pysenti.experiments.mvso.prepare import prepare
    from pysenti.experiments.mvso.settings import BankSettings

    prepare(dataset, run, BankSettings(**options), choose_engine(engine, gpu))


@command.command("bank-nets")
@click.argument("runs", type=FOLDER)
def bank_nets(runs: Path) -> None:
    """Write the deploy nets of the report's 18 banks, with no data."""
    from pysenti.experiments.mvso.prepare import write_deploy_nets

    write_deploy_nets(runs)
