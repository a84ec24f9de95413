"""Finding the photos that are copies of each other, also when re-encoded or resized.

imagehash's perceptual hash proposes pairs, and small thumbnails confirm them.
"""

from __future__ import annotations

import os
from itertools import combinations
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import imagehash
import numpy as np
from PIL import Image

from pysenti.base.batching import batches
from pysenti.base.files import cache_table, content_ids, file_sha256
from pysenti.base.progress import progress_bar
from pysenti.photos.decoding import UnreadablePhoto, load_ahead, open_upright

SIGNATURE = np.dtype([("sha256", "V16"), ("hash", "<u8"), ("grey", "u1", 256), ("colours", "u1", 48)])
CACHE = "signatures-1.sqlite", "CREATE TABLE IF NOT EXISTS photos (content TEXT PRIMARY KEY, signature BLOB)"

# The hash's first bit never varies. The others form nine blocks, and two hashes that differ in at most
# six bits share three whole blocks. So sorting by each choice of three brings every such pair together.
BLOCKS = [0x7F << shift for shift in range(0, 63, 7)]
MOST_DIFFERENT_BITS = 8
NEIGHBOURS = 24  # that a photo is compared with in one order, which bounds the work where many hashes agree
# Re-encoding or resizing changed 300 photos by at most 0.008 and 2.5. docs/pools.md says what is found.
MOST_DECORRELATION = 0.015  # 1 less the correlation of the grey thumbnails
MOST_COLOUR_ERROR = 8  # root mean square, in levels of 255
LEAST_CONTRAST = 1  # the hash of a flatter photo is noise, so only its exact copies count
GROUP_SLACK = 2  # times the distance of a copy, within which two groups' centres must lie to join
BITS_SET = np.array([bin(byte).count("1") for byte in range(256)], np.uint8)


def copy_groups(paths: Sequence[str | os.PathLike]) -> list[int]:
    """For each photo, the index of the first of its copies: its own, if it has none or cannot be read."""
    signatures = np.zeros(len(paths), SIGNATURE)
    is_read = np.zeros(len(paths), bool)
    with progress_bar("Looking for copies", len(paths), "photos") as bar:
        for index, signature in enumerate(read_signatures(paths)):
            if signature:
                signatures[index], is_read[index] = np.frombuffer(signature, SIGNATURE)[0], True
            bar.update()
    groups, read = np.arange(len(paths)), np.flatnonzero(is_read)
    groups[read] = read[group_signatures(signatures if is_read.all() else signatures[read])]
    return groups.tolist()


def read_signatures(paths: Iterable[str | os.PathLike]) -> Iterator[bytes | None]:
    """The bytes of each photo's SIGNATURE, or None if it is unreadable. They are cached by content."""
    for batch in batches((os.fspath(path) for path in paths), 512):
        contents = list(content_ids(batch))
        known = {}
        with cache_table(*CACHE) as table:
            if table:
                marks = ",".join("?" * len(batch))
                known = dict(table.execute(f"SELECT * FROM photos WHERE content IN ({marks})", contents))
        new = {path: content for path, content in zip(batch, contents) if content and content not in known}
        learned = {new[path]: made for path, made in load_ahead(_signature, new) if isinstance(made, bytes)}
        if learned:
            with cache_table(*CACHE) as table:
                if table:
                    table.executemany("REPLACE INTO photos VALUES (?, ?)", learned.items())
        yield from map({**known, **learned}.get, contents)


def _signature(path: str) -> bytes:
    small = open_upright(path, 64).resize((32, 32), Image.Resampling.LANCZOS, reducing_gap=3)
    try:
        checksum = bytes.fromhex(file_sha256(Path(path)))[:16]
    except OSError as error:
        raise UnreadablePhoto(path, str(error)) from None
    bits = int(str(imagehash.phash(small)), 16).to_bytes(8, "little")
    return checksum + bits + small.convert("L").reduce(2).tobytes() + small.reduce(8).tobytes()


def group_signatures(signatures: np.ndarray) -> np.ndarray:
    """For each, the index of the first in its group. The groups do not depend on the order."""
    _, distinct, exact_group = np.unique(signatures["sha256"], return_index=True, return_inverse=True)
    brightness = signatures["colours"].sum(axis=1, dtype=np.uint16)
    ordered = distinct[np.lexsort((brightness[distinct], signatures["hash"][distinct]))]
    pairs = ordered[_near_hashes(signatures["hash"][ordered])]
    groups = _join(signatures, pairs)[distinct[exact_group]]
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return firsts[numbers]


def _near_hashes(hashes: np.ndarray) -> np.ndarray:
    """Pairs of indices, by multi-index hashing (Norouzi, Punjani and Fleet, 2012)."""
    found = np.zeros(0, np.int64)
    for blocks in combinations(BLOCKS, 3):
        keys = hashes & np.uint64(sum(blocks))
        order = np.argsort(keys, kind="stable")
        keys, ordered = keys[order], hashes[order]
        places, near = np.arange(len(keys)), []
        for gap in range(1, NEIGHBOURS + 1):
            places = places[places + gap < len(keys)]
            places = places[keys[places] == keys[places + gap]]
            if not len(places):
                break
            differences = (ordered[places] ^ ordered[places + gap]).view(np.uint8).reshape(-1, 8)
            close = places[BITS_SET[differences].sum(axis=1) <= MOST_DIFFERENT_BITS]
            near.append(order[close].astype(np.int64) * len(hashes) + order[close + gap])
        found = np.unique(np.concatenate([found, *near]))
    return np.stack(np.divmod(found, max(1, len(hashes))), axis=1)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between the thumbnails of two lists of photos. Copies are at most 1 apart."""
    greys = [photos["grey"] - photos["grey"].mean(axis=1, keepdims=True) for photos in (first, second)]
    contrasts = np.std(greys, axis=2)
    correlation = np.mean(greys[0] * greys[1], axis=1) / contrasts.prod(axis=0).clip(1e-9)
    colour_error = np.mean((first["colours"].astype(int) - second["colours"]) ** 2, axis=1)
    squared = np.maximum((1 - correlation) / MOST_DECORRELATION, colour_error / MOST_COLOUR_ERROR**2)
    return np.where(contrasts.min(axis=0) < LEAST_CONTRAST, np.inf, np.sqrt(squared))


def _join(signatures: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each photo's group's centre. Small steps, as between a film's frames, do not join unlike photos."""
    chunks = np.array_split(pairs, 1 + len(pairs) // 4096)
    distances = np.concatenate([_distances(*signatures[chunk.T]) for chunk in chunks])
    closest_first = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= 1)]
    centres = np.arange(len(signatures))
    members: dict[int, list[int]] = {}
    for pair in pairs[closest_first]:
        large, small = sorted(centres[pair].tolist(), key=lambda centre: -len(members.get(centre, ())))
        if large != small and _distances(signatures[[large]], signatures[[small]])[0] <= GROUP_SLACK:
            joining = members.pop(small, [small])
            centres[joining] = large
            members.setdefault(large, [large]).extend(joining)
    return centres
