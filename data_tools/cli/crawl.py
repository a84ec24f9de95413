"""`pysenti-data crawl`."""

from __future__ import annotations

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from data_tools.cli.download import a_web_address, finish, network_of, network_options, number_option
from data_tools.cli.options import out_folder
from data_tools.web.settings import Search
from pysenti.cli.options import EXISTING_FILE


def licence_numbers(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"([0-9]+(,[0-9]+)*)?", text):
        raise click.BadParameter("give Flickr's licence numbers with commas between, such as 4,5,9")
    return text


def address_option(name: str, default: str) -> Any:
    variable = f"{name.upper()}_API_URL"
    return click.option(
        f"--{name}-api",
        metavar="URL",
        default=default,
        envvar=variable,
        callback=a_web_address,
        help=f"Where the service is; also ${variable}.",
    )


@click.command()
@click.argument("kind", type=click.Choice(["captions", "terms", "anps", "keywords"]), metavar="KIND")
@click.argument("file", type=EXISTING_FILE)
@out_folder
@number_option("--photos", Search.photos, 1, 1_000_000, "The most for a query, from each service.")
@number_option("--top", 100, 1, 10_000, "How many terms to take from captions.")
@click.option(
    "--service",
    "services",
    type=click.Choice(["flickr", "deviantart"]),
    multiple=True,
    help="[default: each one whose keys are set]",
)
@click.option(
    "--licences", metavar="N,N", default="", callback=licence_numbers, help="Only these of Flickr's."
)
@click.option("--mature", is_flag=True, help="Take what DeviantArt marks as mature too.")
@click.option("--dry-run", is_flag=True, help="Print the queries, and fetch nothing.")
@number_option("--calls-per-hour", Search.calls_per_hour, 1, 10**9, "To each service.")
@address_option("flickr", Search.flickr_api)
@address_option("deviantart", Search.deviantart_api)
@network_options
def command(
    kind: str,
    file: Path,
    out: Path,
    top: int,
    dry_run: bool,
    encoding: str | None,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Search Flickr and DeviantArt for photos.

    \b
    KIND      FILE                          OUT gets
    captions  a caption dataset's captions  as for its most frequent terms
    terms     sentiment terms, one a line   photos/, manifest.csv, comments.csv
    anps      adjective-noun pairs          photos/, manifest.csv
    keywords  emotion keywords              metadata.csv

    Keys come from $FLICKR_API_KEY, $DEVIANTART_CLIENT_ID and $DEVIANTART_CLIENT_SECRET. A rerun goes on where
    the last one stopped.
    """
    from data_tools.web.crawl import crawl
    from data_tools.web.queries import frequent_terms, read_queries

    search = Search(**{field.name: settings.pop(field.name) for field in fields(Search)})
    network = network_of(settings)
    queries = frequent_terms(file, top, encoding) if kind == "captions" else read_queries(file, encoding)
    if dry_run:
        click.echo("\n".join(queries))
        return
    job = f"crawl {kind} {file.name}"
    finish(
        crawl(
            "terms" if kind == "captions" else kind,
            queries,
            out,
            search,
            network,
            job=job,
            source=file,
            overwrite=overwrite,
        )
    )
