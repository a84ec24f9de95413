"""A study folder: the questions with their key, what raters are sent, and what they send back."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint, write_json
from pysenti.base.text_files import read_json

FORMAT = 1
KEY_FILE, RATER_FOLDER, ANSWERS_FOLDER = "study.json", "rater", "answers"


@dataclass(frozen=True)
class Item:
    """A label or a caption that is up for judgement."""

    html: str  # all that raters see of it
    names: list[str]  # the label, or the systems that wrote the caption


@dataclass(frozen=True)
class Question:
    photo: str
    picture: str  # the file name of the raters' copy: a checksum, as the photo's name may give its class away
    items: list[Item]


@dataclass(frozen=True)
class Study:
    task: str
    seed: int
    choices: list[str]  # the options of every question; if there are none, a question's items are its options
    systems: list[str]
    questions: list[Question]

    def identity(self) -> str:
        """Changes with anything that changes what an answer means."""
        asked = [(question.picture, list(map(vars, question.items))) for question in self.questions]
        return f"{self.task}-{fingerprint(self.choices, asked)[:10]}"

    def option_count(self, question: int) -> int:
        return len(self.choices or self.questions[question].items)

    def write(self, folder: Path) -> None:
        write_json(folder / KEY_FILE, {"format": FORMAT, "id": self.identity(), **asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> Study:
        path = folder / KEY_FILE
        if not path.is_file():
            raise PysentiError(f"{folder}: not a study folder: it has no {KEY_FILE}")
        saved = read_json(path)
        try:
            questions = [
                Question(**{**question, "items": [Item(**item) for item in question["items"]]})
                for question in saved["questions"]
            ]
            study = cls(saved["task"], saved["seed"], saved["choices"], saved["systems"], questions)
            if (saved["format"], saved["id"]) == (FORMAT, study.identity()):
                return study
        except (KeyError, TypeError):
            pass
        raise PysentiError(f"{path}: it was edited, or is not a study of format {FORMAT}")
