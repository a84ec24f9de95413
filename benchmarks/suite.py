"""`make bench`: time each job beside its peers, on the same files, with nothing else running."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import timeit
import traceback
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import click
import torch
from jobs import JOBS, Job
from material import Material
from side_by_side import ROOT

from pysenti.base.files import cache_folder
from pysenti.encoders.backbones import BACKBONES
from pysenti.engines import choose_engine
from pysenti.engines.torch.placement import DTYPES

SIDE = 2048
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@lru_cache(maxsize=None)
def peak(precision: str) -> float:
    """Operations a second in a large matrix product."""
    if precision == "int8":  # `torch._int_mm` is a plain loop on a CPU without VNNI
        inputs, weights = torch.ones(SIDE, SIDE, dtype=torch.uint8), torch.ones(SIDE, SIDE, dtype=torch.int8)
        packed, steps = torch.ops.onednn.qlinear_prepack(weights, inputs.shape), torch.ones(SIDE)
        settings = (steps, torch.zeros(SIDE, dtype=torch.long), None, 1.0, 0, torch.float32, "none", [], "")
        product = partial(torch.ops.onednn.qlinear_pointwise, inputs, 1.0, 0, packed, *settings)
    else:
        square = torch.ones(SIDE, SIDE, dtype=DTYPES[precision])
        product = partial(torch.mm, square, square)
    return 2 * SIDE**3 / min(timeit.repeat(product, number=1, repeat=12))


def beside_peers(job: Job) -> list[str]:
    ours, peers = job.ours(job.size), {name: run(job.size) for name, run in job.peers.items()}
    rate, *peer_rates = (job.size / (run.working_seconds or run.seconds) for run in (ours, *peers.values()))
    share = f"{rate * job.operations / peak(job.precision):.0%} in {job.precision}" if job.operations else ""
    return [
        f"{job.size:,} {job.unit}",
        f"{rate:,.1f}/s" if job.size > 1 else f"{ours.seconds:.2f} s",
        f"{ours.peak_megabytes:,.0f}",
        share,
        "; ".join(f"{name} {peer:,.1f}/s" for name, peer in zip(peers, peer_rates)),
        "; ".join(f"{rate / peer:.2f}" for peer in peer_rates),
    ]


def at_three_sizes(job: Job) -> list[str]:
    runs = [(size, job.ours(size)) for size in (1, job.size, 10 * job.size)]
    return [f"{size:,}: {run.seconds:.1f} s, {run.peak_megabytes:,.0f} MB" for size, run in runs]


def use_own_cache(folder: Path) -> None:
    """Jobs empty it of features. Only the converted backbones are shared with the user's."""
    folder.mkdir(exist_ok=True)
    for path in [
        BACKBONES["clip"].caffemodel(),
        *cache_folder().glob("timm--*"),
        *cache_folder().glob("clip-text"),
    ]:
        if not (folder / path.name).exists():
            (folder / path.name).symlink_to(path)
    os.environ["PYSENTI_CACHE"] = str(folder)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(JOBS)))
@click.option("--photos", type=FOLDER, help="By default, the demo's.")
@click.option("--caffenet", type=FOLDER, help="A trained bank. By default, random weights.")
@click.option("--inception", type=FOLDER, help="Likewise.")
@click.option(
    "--scaling", is_flag=True, help="Time pysenti alone: one item, the usual size and ten times that."
)
@click.option("--share", default=1.0, help="Of each job's usual size, for a quick trial.")
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Keep the models and photos here for next time."
)
def main(
    names: tuple[str, ...],
    photos: Path | None,
    scaling: bool,
    share: float,
    keep: Path | None,
    **trained: Path,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not photos:
            photos = Path(scratch, "samples")
            subprocess.run([sys.executable, ROOT / "scripts/demo_photos.py", photos], check=True)
        material = Material((keep or Path(scratch)).absolute(), photos, trained)
        material.folder.mkdir(parents=True, exist_ok=True)
        use_own_cache(material.folder / "cache")
        native = dict.fromkeys(["fp32", choose_engine().precision, "int8"])
        peaks = (f"{peak(precision) / 1e9:.0f} in {precision}" for precision in native)
        print(f"Matrix products peak at these billions of operations a second: {', '.join(peaks)}\n")
        header = (
            ["one", "usual", "ten times"]
            if scaling
            else ["size", "pysenti", "MB", "of the peak", "peers", "ratio"]
        )
        print(f"| job | {' | '.join(header)} |\n|{' --- |' * (len(header) + 1)}")
        failed = False
        for name in names or JOBS:
            try:
                job = JOBS[name](material)
                job = replace(job, size=max(1, int(share * job.size)))
                cells = (at_three_sizes if scaling else beside_peers)(job)
            except (Exception, SystemExit):  # the other rows still count
                traceback.print_exc()
                failed, cells = True, ["failed"]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
