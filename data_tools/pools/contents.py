"""Which files are readable photos, which are the same photo, and which are near copies."""

from __future__ import annotations

from typing import Iterable

import numpy as np

from pysenti.photos.copies import SIGNATURE, group_signatures, read_signatures

UNREADABLE = ""


class PhotoContents:
    def __init__(self) -> None:
        self.checksums: dict[str, str] = {}  # by path, of the files examined
        self._signatures: dict[str, bytes] = {}  # by checksum

    def examine(self, paths: Iterable[str]) -> None:
        new = [path for path in paths if path not in self.checksums]
        for path, signature in zip(new, read_signatures(new)):
            self.checksums[path] = UNREADABLE
            if signature:
                self.checksums[path] = checksum = (
                    np.frombuffer(signature, SIGNATURE)["sha256"].tobytes().hex()
                )
                self._signatures[checksum] = signature

    def unreadable(self) -> list[str]:
        return sorted(path for path, checksum in self.checksums.items() if checksum == UNREADABLE)

    def canonical_paths(self) -> dict[str, str]:
        """For each checksum, the first of its paths in the alphabet."""
        return {self.checksums[path]: path for path in sorted(self.checksums, reverse=True)}

    def copy_groups(self) -> dict[str, str]:
        """For each checksum, the least checksum among its near copies."""
        checksums = sorted(self._signatures)
        signatures = np.frombuffer(b"".join(map(self._signatures.__getitem__, checksums)), SIGNATURE)
        return {
            checksum: checksums[first] for checksum, first in zip(checksums, group_signatures(signatures))
        }
