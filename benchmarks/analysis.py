"""A first and a second `describe`, a `search`, the page's opening, and memory at ten times the photos.

Usage: python benchmarks/analysis.py FOLDER [--photos 5000] [--warm]
The larger collection is made of links to the same photos, so its features and captions are cached. It
shows the memory of all but the encoder and the captioner, which hold one batch at a time.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Sequence

import click
from side_by_side import ROOT, installed, measure

from pysenti.base.files import cache_folder
from pysenti.photos.finding import photo_paths

TIMES = 10


def write_table(path: Path, photos: Sequence[str], times: int) -> Path:
    with path.open("w") as table:
        print("image,brand", file=table)
        for number, photo in enumerate([*photos] * times):
            link = path.with_suffix("") / f"{number}{Path(photo).suffix}"
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(os.path.abspath(photo))
            print(f"{link},{'ab'[number % 2]}", file=table)
    return path


def empty_cache(folder: Path) -> None:
    """The models' own files are shared with the user's cache, and nothing that is known of photos."""
    folder.mkdir()
    for path in cache_folder().iterdir():
        if path.name != "features" and path.suffix != ".sqlite":
            (folder / path.name).symlink_to(path)
    os.environ["PYSENTI_CACHE"] = str(folder)


def timed(job: str, *arguments: object) -> float:
    run = measure([installed("pysenti"), *arguments])
    print(f"{job}: {run.seconds:.2f} s, {run.peak_megabytes:.0f} MB", flush=True)
    return run.seconds


def time_page(page: Path) -> None:
    sys.path.append(str(ROOT))
    from tests.browser import chromium

    with chromium(page.with_name("profile")) as driver:
        driver.get(page.parent.as_uri())  # a new browser takes long over its first page
        start = time.perf_counter()
        driver.get(page.as_uri())
        driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")  # painted
        seconds, shown = time.perf_counter() - start, driver.find_element("id", "count").text
    print(f"opening the page of {shown}: {seconds:.2f} s, {page.stat().st_size / 1e6:.0f} MB on disk")


@click.command()
@click.argument("folder")
@click.option("--photos", "count", default=5000)
@click.option("--warm", is_flag=True, help="Use your own cache, so the first run may not be a first.")
@click.option("--no-page", is_flag=True, help="For an environment without Selenium.")
def main(folder: str, count: int, warm: bool, no_page: bool) -> None:
    spare, *photos = photo_paths([folder])[: count + 1]
    measure([installed("pysenti"), "describe", spare], [installed("pysenti"), "search", "a photo", spare])
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        small, large = (write_table(work / f"{times}.csv", photos, times) for times in (1, TIMES))
        if not warm:
            empty_cache(work / "cache")
        first = timed(f"first describe of {len(photos):,}", "describe", small, "--out", work / "a.csv")
        second = timed("second describe, to a new file", "describe", small, "--out", work / "b.csv")
        if not warm:
            print(f"  {second / first:.1%} of the first")
        timed("the same command again", "describe", small, "--out", work / "b.csv")
        timed("describe one photo", "describe", spare)
        for table, size in ((small, len(photos)), (large, TIMES * len(photos))):
            out = ("--out", table.with_suffix(".parquet"))
            timed(f"describe {size:,} --by brand to Parquet", "describe", table, "--by", "brand", *out)
            timed(f"search {size:,} for new words", "search", f"a dog {uuid.uuid4().hex[:4]}", table)
        timed("search --like", "search", "--like", photos[0], small)
        if not no_page:
            page = work / "page.html"
            out = ("--out", small.with_suffix(".parquet"))
            timed("writing the page", "describe", small, "--by", "brand", *out, "--html", page)
            time_page(page)


if __name__ == "__main__":
    main()
