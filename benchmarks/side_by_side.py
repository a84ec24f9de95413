"""Time whole commands, and print ours beside a peer's."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

ROOT = Path(__file__).resolve().parent.parent
CAFFE, TORCH, PEERS = (ROOT / ".envs" / name / "bin" for name in ("caffe", "torch", "peers"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command would compile its source again
# A child inherits its parent's peak memory, so a small process starts it.
WATCH = r"""
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print("", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, sep="\0")
sys.exit(status)
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_megabytes: float  # resident, mapped files included, of the largest single process
    output: str = ""
    log: str = ""
    working_seconds: float = 0  # without start-up: for a training, its size at the log's pace


def installed(program: str) -> Path:
    """One of our commands, from the environment that runs the benchmark."""
    return Path(sys.executable).with_name(program)


def measure(*commands: Sequence[object]) -> Measurement:
    """Run the commands one after the other."""
    seconds, peak_kilobytes, output, log = 0.0, 0, "", ""
    for command in commands:
        done = subprocess.run(
            [sys.executable, "-S", "-c", WATCH, *map(str, command)], capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{command[0]} failed:\n{done.stderr[-3000:]}")
        *printed, elapsed, kilobytes = done.stdout.rsplit("\0", 2)
        seconds, peak_kilobytes = seconds + float(elapsed), max(peak_kilobytes, int(kilobytes))
        output, log = output + printed[0], log + done.stderr
    return Measurement(seconds, peak_kilobytes / 1024, output, log)


def report(job: str, ours: Measurement, peer_name: str, peer: Measurement) -> None:
    print(
        f"{job}: pysenti {ours.seconds:.2f} s, {ours.peak_megabytes:.0f} MB; "
        f"{peer_name} {peer.seconds:.2f} s, {peer.peak_megabytes:.0f} MB; {peer.seconds / ours.seconds:.1f}x"
    )
