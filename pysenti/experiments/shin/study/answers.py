"""Reading answers, from the files that the page saves and from Mechanical Turk's batch results."""

from __future__ import annotations

import json
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from pysenti.base.errors import PysentiError, about
from pysenti.base.progress import note
from pysenti.base.tables import read_table, whole_number
from pysenti.experiments.shin.study.folder import ANSWERS_FOLDER, Study
from pysenti.experiments.shin.study.tasks import TASKS

COLUMNS = {
    "study": ["Input.study"],
    "rater": ["WorkerId"],
    "question": ["Input.question"],
    "answer": ["Answer.answer", "Answer.taskAnswers"],
}
OPTIONAL = ("revision", "AssignmentId", "AssignmentStatus", "Reject")


@dataclass(frozen=True)
class Row:
    study: str
    rater: str
    question: int  # from 0, like the options
    picked: list[int] | None  # None if the answer is not complete
    revision: int
    assignment: str
    status: str


@dataclass(frozen=True)
class RatedStudy:
    name: str
    study: Study
    answers: dict[int, dict[str, list[int]]]  # by question and rater, the options in the order picked

    def rater_count(self) -> int:
        return len({rater for raters in self.answers.values() for rater in raters})


def read_rated(paths: Sequence[Path]) -> list[RatedStudy]:
    """`paths` are study folders, each with the files in its answers folder, and further answer files."""
    studies, names = {}, {}
    files = [path for path in paths if not path.is_dir()]
    for folder in filter(Path.is_dir, paths):
        study = Study.read(folder)
        identity = study.identity()
        studies[identity], names[identity] = study, folder.resolve().name
        files += sorted(path for path in (folder / ANSWERS_FOLDER).rglob("[!.]*") if path.is_file())
    if not studies:
        raise PysentiError(f"{paths[0]}: name its study's folder too")
    rows = [row for path in dict.fromkeys(files) for row in _read_rows(path, studies)]
    answers: dict[str, dict[int, dict[str, list[int]]]] = {identity: {} for identity in studies}
    for (identity, question, rater), picked in sorted(_counted(rows).items()):
        answers[identity].setdefault(question, {})[rater] = picked
    return [RatedStudy(names[identity], studies[identity], answers[identity]) for identity in studies]


def _counted(rows: list[Row]) -> dict[tuple[str, int, str], list[int]]:
    """One answer for each study, question and rater."""
    # Downloads of one batch may differ in age. A rejection can be reversed, and an approval cannot.
    rejected = {row.assignment for row in rows if row.status == "rejected"} - {""}
    rejected -= {row.assignment for row in rows if row.status == "approved"}
    left_out: Counter[str] = Counter()
    versions = defaultdict(list)
    for row in rows:
        if row.assignment in rejected or row.status == "rejected":
            left_out["of rejected assignments"] += 1
        elif row.picked is None:
            left_out["with an empty or unfinished answer"] += 1
        else:
            versions[row.study, row.question, row.rater].append((row.revision, row.picked))
    counted = {}
    for key, given in versions.items():
        latest, picked = max(given)
        if any(revision == latest and other != picked for revision, other in given):
            left_out["that give one rater two answers, neither known to be the later"] += len(given)
        else:
            left_out["that repeat a rater's answer, or that the rater changed later"] += len(given) - 1
            counted[key] = picked
    for cause, count in (+left_out).items():
        note(f"Left out rows {cause}: {count:,}")
    return counted


def _read_rows(path: Path, studies: Mapping[str, Study]) -> Iterator[Row]:
    for number, cells in read_table(path, {**COLUMNS, **dict.fromkeys(OPTIONAL, ())}, optional=OPTIONAL):
        identity, rater, question, answer, revision, assignment, status, reason = cells
        identity, status = identity.lower(), status.lower()
        rater = " ".join(unicodedata.normalize("NFC", rater.casefold()).split())
        with about(f"{path}, line {number}"):
            if identity not in studies:
                raise PysentiError(f"an answer to another study: {identity!r}, not {' or '.join(studies)}")
            if not rater:
                raise PysentiError("an answer with no rater")
            study = studies[identity]
            index = _number(question, "question", len(study.questions)) - 1
            if reason and status != "approved":  # a review that is not uploaded yet
                status = "rejected"
            picked = None if status == "rejected" else _picked(_out_of_form(answer), study, index)
            version = _number(revision or "1", "revision", 999_999)
        yield Row(identity, rater, index, picked, version, assignment, status)


def _out_of_form(cell: str) -> str:
    """Turk gives a form's fields a column each, or all as JSON in one. It writes {} for an empty field."""
    if not cell.startswith("["):
        return "" if cell == "{}" else cell
    try:
        return str(json.loads(cell)[0].get("answer", ""))
    except (ValueError, LookupError, AttributeError, RecursionError):
        raise PysentiError(f"{cell[:80]!r} is not an answer from this study's layout") from None


def _picked(answer: str, study: Study, question: int) -> list[int] | None:
    picking, options = TASKS[study.task].picking, study.option_count(question)
    if picking == "any" and answer.lower() == "none":
        return []
    picked = [_number(word, "option", options) - 1 for word in answer.split()]
    if len(set(picked)) < len(picked) or (picking in ("initial", "search") and len(picked) > 1):
        raise PysentiError(f"{answer!r} picks more than the question allows")
    if not picked or (picking == "order" and len(picked) < options):
        return None
    return sorted(picked) if picking == "any" else picked


def _number(text: str, meaning: str, most: int) -> int:
    number = whole_number(text)
    if not number or number > most:
        raise PysentiError(f"the {meaning} is {text[:80]!r}, not a number from 1 to {most}")
    return number
