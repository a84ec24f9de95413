"""`pysenti-data download`, and the options that `crawl` shares with it."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from data_tools.cli.options import encoding_option, out_folder
from data_tools.cli.overwrite import overwrite_option
from data_tools.web.settings import Network
from pysenti.cli.options import EXISTING_FILE, together

if TYPE_CHECKING:
    from data_tools.web.outputs import Report


def a_web_address(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    from data_tools.web.addresses import web_address
    from data_tools.web.failures import Failure

    try:
        return text if text is None else str(web_address(text))
    except Failure as failure:
        raise click.BadParameter(failure.cause) from None


def number_option(name: str, default: float, least: float, most: float, help: str) -> Any:
    def a_number(context: click.Context, parameter: click.Parameter, value: float) -> float:
        if math.isnan(value):
            raise click.BadParameter("nan is not a number")
        return value

    kind = (
        click.IntRange(int(least), int(most)) if isinstance(default, int) else click.FloatRange(least, most)
    )
    return click.option(
        name, type=kind, metavar="N", default=default, show_default=True, callback=a_number, help=help
    )


network_options = together(
    number_option("--per-host", Network.per_host, 1, 512, "Requests to one host at a time."),
    number_option("--timeout", Network.timeout, 0.01, 3600, "Seconds of silence that end a try."),
    number_option("--retries", Network.retries, 0, 100, "Further tries after a passing failure."),
    number_option(
        "--retry-wait", Network.retry_wait, 0, 3600, "Seconds before the first retry; they double."
    ),
    number_option("--max-megabytes", Network.max_megabytes, 0.001, 2000, "The size cap for a photo."),
    click.option(
        "--placeholder",
        "placeholders",
        type=EXISTING_FILE,
        multiple=True,
        help="A picture that a site sends for a missing photo. Its copies are not kept.",
    ),
    click.option("--allow-private", is_flag=True, help="Fetch from this machine and private networks too."),
    click.option(
        "--proxy", metavar="URL", callback=a_web_address, help="An HTTP proxy. Needs --allow-private."
    ),
    overwrite_option,
    encoding_option,
)


def network_of(settings: dict[str, Any]) -> Network:
    network = Network(**settings)
    if network.proxy and not network.allow_private:
        raise click.UsageError("--proxy needs --allow-private: only the proxy knows where a name leads")
    return network


def finish(report: Report) -> None:
    click.echo(report.summary)
    if not report.complete:
        raise SystemExit(1)


@click.command()
@click.argument("urls", type=EXISTING_FILE)
@out_folder
@network_options
def command(urls: Path, out: Path, encoding: str | None, overwrite: bool, **settings: Any) -> None:
    """Download a list of photos.

    URLS is MVSO's, Flickr Style's or YFCC100M's list, a table with a `url` column, or one address a line.
    OUT gets photos/ and manifest.csv. A rerun goes on where the last one stopped.
    """
    from data_tools.web.download import download

    finish(download(urls, out, network_of(settings), encoding=encoding, overwrite=overwrite))
