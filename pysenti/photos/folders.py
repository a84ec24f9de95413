"""The photos in a folder."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterator

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note

PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".heic", ".heif", ".hif", ".avif", ".jp2", ".j2k", ".jpf", ".jpx", ".ppm", ".pgm", ".pbm", ".pnm"),
)
RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".gpr", ".iiq", ".kdc", ".mef", ".mos"),
    *(".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
)
UNREAD_SUFFIXES = (*RAW_SUFFIXES, ".jxl", ".jxr", ".psd", ".exr", ".hdr", ".tga", ".pcx")
# Files that lie beside photos in their thousands, and previews and drafts that hold a photo's first bytes.
OTHER_SUFFIXES = (".txt", ".json", ".xml", ".xmp", ".aae", ".npy", ".thm", ".part", ".crdownload", ".tmp")
HEIF_START = re.compile(rb"(?s)....ftyp(hei[cxms]|hev[cxms]|m[is]f1|avi[fs])")
PHOTO_START = re.compile(
    rb"(?s)\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|\0\0\0\x0cjP  |BM....\0\0\0\0"
)


def files_under(root: str | Path) -> Iterator[str]:
    """Paths of the files at any depth, less hidden ones and the __MACOSX copies that archives carry."""
    visited = set()
    errors: list[OSError] = []
    for folder, folders, names in os.walk(root, onerror=errors.append, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        yield from (os.path.join(folder, name) for name in sorted(names) if name[0] != ".")
    if errors and not visited and os.path.isdir(root):
        raise PysentiError(f"{root}: {errors[0].strerror}")
    if errors and visited:
        causes = [f"{error.filename} ({error.strerror})" for error in errors]
        note(f"Skipped folders that cannot be read: {len(causes):,} ({some_of(causes)}).")


def photos_under(root: str | Path) -> Iterator[str]:
    """Photos are known by their suffix or their first bytes. Kinds that we cannot read are reported."""
    unread = []
    for path in files_under(root):
        if is_photo_file(path):
            yield path
        elif path.lower().endswith(UNREAD_SUFFIXES):
            unread.append(path)
    if unread:
        note(
            f"Skipped camera raw files and other pictures that cannot be read: {len(unread):,} "
            f"({some_of(unread)}). Export them as JPEG."
        )


def is_photo_file(path: str) -> bool:
    name = path.lower()
    if name.endswith(PHOTO_SUFFIXES):
        return True
    if name.endswith(UNREAD_SUFFIXES + OTHER_SUFFIXES) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            head = file.read(16)
    except OSError:
        return not os.path.splitext(path)[1]  # it may be a photo: reading it will report the cause
    return bool(PHOTO_START.match(head)) or is_heif(head)


def is_heif(head: bytes) -> bool:
    """Whether a file that starts so is in the container of HEIC and AVIF."""
    return bool(HEIF_START.match(head))
