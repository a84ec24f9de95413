from __future__ import annotations

import sys

import click


@click.command("doctor")
def command() -> None:
    """Say what is installed, and how to mend what is not."""
    from pysenti.analysis.health import findings

    found = list(findings())
    for finding in found:
        state = "ok" if finding.mend is None else "BROKEN" if finding.needed else "absent"
        click.echo(f"{state:7}{finding.subject}: {finding.detail}")
        if finding.mend:
            click.echo(f"{'':7}  {finding.mend}")
    sys.exit(any(finding.mend and finding.needed for finding in found))
