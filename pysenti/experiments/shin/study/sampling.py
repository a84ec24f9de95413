"""Drawing a study's photos and writing its folder."""

from __future__ import annotations

import io
import random
from pathlib import Path

from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, file_sha256, staged
from pysenti.base.progress import note, progress_bar
from pysenti.experiments.shin.study.folder import ANSWERS_FOLDER, RATER_FOLDER, Question, Study
from pysenti.experiments.shin.study.material import Material
from pysenti.experiments.shin.study.page import write_page
from pysenti.photos.decoding import UnreadablePhoto, load_ahead, open_upright

PICTURE_SIZE = 640


def make_study(material: Material, out: Path, size: int, seed: int) -> Study:
    with exclusive(out), staged(out) as draft:
        if any(out.glob("*")):
            raise PysentiError(f"{out}: not empty, and a study is never replaced; name another folder")
        chance = random.Random(seed)
        drawn = chance.sample(sorted(material.photos), len(material.photos))
        pictures = _copy_photos(drawn, size, draft / RATER_FOLDER / "photos")
        questions = [
            Question(photo, picture, chance.sample(items, len(items)))
            for photo, picture in pictures.items()
            for items in material.questions_on(photo)
        ]
        if not questions:
            raise PysentiError(f"{out}: nothing to rank, as the systems wrote the same captions")
        if alike := len(pictures) - len({question.photo for question in questions}):
            note(f"Photos left out, as every system wrote the same caption for them: {alike:,}")
        chance.shuffle(questions)  # which parts the questions on one photo
        study = Study(material.task, seed, material.choices, material.systems, questions)
        study.write(draft)
        write_page(study, draft / RATER_FOLDER / "index.html")
        (draft / ANSWERS_FOLDER).mkdir()
    return study


def _copy_photos(photos: list[str], size: int, folder: Path) -> dict[str, str]:
    """Copy the first `size` that can be read, and return the names of their copies."""
    folder.mkdir(parents=True)
    pictures, unreadable = {}, []
    with progress_bar("Copying", min(size, len(photos)), "photos") as bar:
        for photo, copy in load_ahead(_picture, photos):
            if isinstance(copy, UnreadablePhoto):
                unreadable.append(copy)
                continue
            pictures[photo], content = copy
            (folder / pictures[photo]).write_bytes(content)
            bar.update()
            if len(pictures) == size:
                break
    if not pictures:
        raise PysentiError(f"{unreadable[0]}. No photo can be read; --images names the folder they are in")
    if unreadable:
        note(f"Unreadable photos, left out: {len(unreadable):,} (the first is {unreadable[0]})")
    if len(pictures) < size:
        note(f"There are only {len(pictures):,} photos, so the sample has {len(pictures):,}, not {size:,}.")
    return pictures


def _picture(photo: str) -> tuple[str, bytes]:
    image = open_upright(photo, PICTURE_SIZE)
    image.thumbnail((PICTURE_SIZE, PICTURE_SIZE))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85, comment=b"")
    return f"{file_sha256(Path(photo))[:20]}.jpg", jpeg.getvalue()
