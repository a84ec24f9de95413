"""The option of every data command that writes into a folder."""

import click

overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace files in OUT that you made or edited, or that came from other input.",
)
