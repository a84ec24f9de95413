"""One table as Markdown, CSV and LaTeX. Cells stay text in each."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from pysenti.base.files import write_text
from pysenti.base.tables import csv_text

LATEX_WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def markdown(self) -> str:
        rows = [list(map(markdown_cell, row)) for row in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*rows)]
        rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
        lines = [f"| {' | '.join(row)} |" for row in padded]
        return "\n".join(lines + ["", markdown_cell(self.note)] * bool(self.note)) + "\n"

    def latex(self) -> str:
        # The braces keep a row that starts with [ or * from being read as an option of the line break.
        header, *rows = (
            "{}" + " & ".join(map(_latex_cell, row)) + r" \\" for row in (self.header, *self.rows)
        )
        lines = [
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
            r"\hline",
            header,
            r"\hline",
            *rows,
        ]
        return "\n".join([*lines, r"\hline", r"\end{tabular}"]) + "\n"

    def write(self, stem: Path) -> None:
        for suffix, text in (
            ("md", self.markdown()),
            ("csv", csv_text([self.header, *self.rows])),
            ("tex", self.latex()),
        ):
            write_text(stem.with_name(f"{stem.name}.{suffix}"), text)


def markdown_cell(text: str) -> str:
    """An underscore inside a word, as in old_house, is plain text in Markdown."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _latex_cell(text: str) -> str:
    return re.sub(
        r"[\\~^<>|&%$#_{}]", lambda found: LATEX_WORDS.get(found[0], f"\\{found[0]}"), " ".join(text.split())
    )
