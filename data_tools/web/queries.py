"""What a crawl searches for."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from data_tools.labels.classes import by_frequency
from data_tools.labels.labeller import KEPT, Labeller
from data_tools.web.service import tag_of
from pysenti.base.errors import PysentiError
from pysenti.base.tables import is_empty_row, is_header, read_table, top_lines
from pysenti.base.text_files import read_json
from pysenti.captioning.caption_files import read_captions
from pysenti.detection.names import anp_name

COLUMNS = {"query": ("anp", "anps", "term", "terms", "keyword", "keywords")}
LONGEST_QUERY = 200  # characters


def frequent_terms(captions: Path, count: int, encoding: str | None = None) -> list[str]:
    """Section 4.1 of Shin et al., with the comment filters in place of their choice by hand."""
    labeller = Labeller()
    judged = (
        judgement for caption in read_captions(captions, encoding) for judgement in labeller(caption.text)
    )
    terms = by_frequency({"": Counter(term for term, verdict in judged if verdict == KEPT)})
    if not terms:
        raise PysentiError(f"{captions}: no caption has an English sentiment term")
    return terms[:count]


def read_queries(path: Path, encoding: str | None = None) -> list[str]:
    """One a line, a table's first or named column, or a JSON list; spelt as ANPs are, and each once."""
    listed = read_json(path, encoding) if path.suffix.lower() == ".json" else _column(path, encoding)
    if not isinstance(listed, list) or not listed or not all(isinstance(query, str) for query in listed):
        raise PysentiError(f"{path}: it is not a list of words to search for")
    for query in listed:
        if not tag_of(query) or len(query) > LONGEST_QUERY:
            raise PysentiError(
                f"{path}: cannot search for {query[:40]!r}; "
                f"a query has a letter or a digit, and at most {LONGEST_QUERY} characters"
            )
    return list(dict.fromkeys(map(anp_name, listed)))


def _column(path: Path, encoding: str | None) -> list[str]:
    if not path.is_file():
        raise PysentiError(f"{path}: a list is read more than once, so save it as a file")
    # Any line could be a query, such as "term", so a header is only the first line, or the one below a title.
    top = [
        line
        for line in top_lines(path, encoding)
        if not (is_empty_row(line) or line.startswith(("# ", "sep=")))
    ]
    headerless = None if any(is_header(line, COLUMNS) for line in top[:2]) else r".*\w.*"
    rows = read_table(path, COLUMNS, headerless=headerless, ragged=True, encoding=encoding)
    return [query for _, (query,) in rows]
