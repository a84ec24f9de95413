"""An ontology on disk, laid out as MVSO's release is."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Iterable, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.detection.feelings import SCORE_FILES
from pysenti.detection.names import LANGUAGES
from pysenti.detection.scores import EMOTIONS, read_sentiments

if TYPE_CHECKING:
    from data_tools.ontology.filters import Verdict

SENTIMENT_FILE, EMOTION_FILE = (SCORE_FILES[key][0] for key in ("sentiment", "emotions"))
SENTIMENTS = Path(SENTIMENT_FILE).parent


def files_of(folder: Path, language: str) -> tuple[Path, Path, Path]:
    """The sentiment values, the emotion scores, and our table of every candidate."""
    return (
        folder / SENTIMENT_FILE.format(language),
        folder / EMOTION_FILE.format(language),
        folder / "candidates" / f"{language}.csv",
    )


def write_ontology(folder: Path, language: str, verdicts: Sequence[Verdict]) -> None:
    sentiments, emotions, candidates = files_of(folder, language)
    kept = [verdict for verdict in verdicts if not verdict.dropped_by]
    header = ("anp", "adjective", "noun", "photos", "uploaders", "sentiment", "dropped_by")
    write_text(candidates, csv_text([header, *map(_candidate_row, verdicts)]))
    scores = ([one.candidate.pair.name, *one.candidate.emotions.round(12).tolist()] for one in kept)
    write_text(emotions, csv_text([["ANP", *EMOTIONS], *scores]))
    write_text(sentiments, csv_text((one.candidate.pair.name, one.sentiment) for one in kept))


def _candidate_row(verdict: Verdict) -> tuple:
    pair, counts = verdict.candidate.pair, (verdict.candidate.photos, verdict.candidate.uploaders)
    return (pair.name, pair.adjective, pair.noun, *counts, verdict.sentiment, verdict.dropped_by)


def read_anps(sources: Iterable[Path]) -> list[tuple[str, str]]:
    """Each language and ANP, from ontology folders and from sentiment files named for their language."""
    anps: set[tuple[str, str]] = set()
    for path in sentiment_files(sources):
        if path.stat().st_size:  # mining can keep nothing
            anps.update((path.stem.lower(), name) for name in read_sentiments(path))
    if not anps:
        raise PysentiError(f"{', '.join(map(str, sources))}: no ANPs to group")
    return sorted(anps, key=lambda anp: (LANGUAGES.index(anp[0]), anp[1]))


def sentiment_files(sources: Iterable[Path]) -> list[Path]:
    return [path for source in sources for path in _sentiment_files(source)]


def _sentiment_files(source: Path) -> list[Path]:
    paths = [source]
    if source.is_dir():
        folder = source / SENTIMENTS if (source / SENTIMENTS).is_dir() else source
        paths = [path for path in folder.iterdir() if path.suffix.lower() == ".csv"]
    if named := [path for path in paths if path.stem.lower() in LANGUAGES]:
        return named
    raise PysentiError(
        f"{source}: no sentiment file named for its language, such as {SENTIMENTS}/english.csv"
    )
