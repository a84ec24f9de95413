"""The four tasks that sections 4.2 and 5.2 of Shin et al. give to people."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Task:
    prompt: str
    # How options are picked: any number, one by its initial, one by typing its name, or all in order.
    picking: Literal["any", "initial", "search", "order"]
    paper_photos: int


TASKS = {
    "labels": Task("Which of these labels are not appropriate for the photo?", "any", 10_000),
    "classes": Task("Which word fits the photo best?", "search", 1_000),
    "terms": Task("Is the marked word appropriate for the photo?", "initial", 2_000),
    "ranks": Task(
        "Rank the captions, best first, by how accurate each is and how well its marked word fits.",
        "order",
        2_000,
    ),
}
YES_OR_NO = ["Yes", "No"]
