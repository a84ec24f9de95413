"""Reading the curves back from a training log of either engine."""

from __future__ import annotations

import re
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

NUMBER = r"(-?(?:nan|inf|[\d.]+(?:e[-+]?\d+)?))"
LOSS_LINE = re.compile(rf"Iteration (\d+)\b.*, loss = {NUMBER}")
RATE_LINE = re.compile(rf"Iteration (\d+), lr = {NUMBER}")
TEST_START = re.compile(r"Iteration (\d+), Testing net")
STAMPED_LINE = re.compile(r"(?m)^I(\d{4} \d\d:\d\d:\d\d\.\d+) .*?\] (.*)")
TEST_OUTPUT = re.compile(rf"Test net output #\d+: (\S+) = {NUMBER}")


def read_curves(path: Path) -> dict[str, dict[int, float]]:
    """Values by iteration, under "train loss", "rate" and "validation NAME". A repeat counts once."""
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    tested_at = 0
    for line in path.read_text("utf-8", "replace").splitlines():
        for name, pattern in (("train loss", LOSS_LINE), ("rate", RATE_LINE)):
            if match := pattern.search(line):
                curves[name][int(match[1])] = float(match[2])
        if match := TEST_START.search(line):
            tested_at = int(match[1])
        if match := TEST_OUTPUT.search(line):
            curves[f"validation {match[1]}"][tested_at] = float(match[2])
    return dict(curves)


def read_engines(path: Path) -> list[str]:
    """Each engine and precision that `pysenti train` used, such as "torch in bf16"."""
    return sorted(set(re.findall(r"\] Training on (\w+ in \w+)", path.read_text("utf-8", "replace"))))


def read_seconds(path: Path) -> float:
    """The wall time of training, less the pauses between a stop and the next start."""
    total, before = timedelta(), None
    for stamp, message in STAMPED_LINE.findall(path.read_text("utf-8", "replace")):
        now = datetime.strptime(f"2000{stamp}", "%Y%m%d %H:%M:%S.%f")  # glog gives no year
        if before and now > before and not message.startswith(("Training on", "Use CPU", "Using GPUs")):
            total += now - before
        before = now
    return total.total_seconds()
