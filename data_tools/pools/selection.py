"""Each ANP's photos: tag hits first, then free text, up to a maximum."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import islice

from data_tools.pools.contents import UNREADABLE, PhotoContents
from data_tools.pools.inputs import Hits
from pysenti.base.progress import progress_bar


@dataclass(frozen=True)
class Selection:
    pools: dict[str, dict[str, list[str]]]  # by pool and ANP, the photos' checksums
    dropped: Counter[str]  # rows, by reason


def select_photos(hits: Hits, contents: PhotoContents, most: int) -> Selection:
    """Photos past an ANP's maximum are not opened."""
    selection = Selection({"hybrid": {}, "tag": {}}, Counter(unreadable=0, repeated=0, over_maximum=0))
    with progress_bar("Checking photos", len(hits.tag), "ANPs") as bar:
        for anp in sorted(hits.tag):
            chosen: dict[str, None] = {}
            for pool, paths in (("tag", hits.tag[anp]), ("hybrid", hits.text[anp])):
                waiting = iter(paths)
                while batch := list(islice(waiting, most - len(chosen))):
                    contents.examine(batch)
                    for checksum in map(contents.checksums.__getitem__, batch):
                        if checksum == UNREADABLE:
                            selection.dropped["unreadable"] += 1
                        elif checksum in chosen:
                            selection.dropped["repeated"] += 1
                        else:
                            chosen[checksum] = None
                selection.dropped["over_maximum"] += sum(1 for _ in waiting)
                selection.pools[pool][anp] = list(chosen)
            bar.update()
    return selection
