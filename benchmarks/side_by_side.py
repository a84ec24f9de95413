"""Time whole commands, and print ours beside a peer's."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_megabytes: float  # resident, of the largest single process
    output: str


def installed(program: str) -> Path:
    """One of our commands, from the environment that runs the benchmark."""
    return Path(sys.executable).with_name(program)


def measure(*commands: Sequence[object]) -> Measurement:
    """Run the commands one after the other."""
    peak_kilobytes = 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        for command in commands:
            process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode:
                errors.seek(0)
                sys.exit(f"{command[0]} failed:\n{errors.read()}")
            peak_kilobytes = max(peak_kilobytes, usage.ru_maxrss)
        seconds = time.perf_counter() - start
        output.seek(0)
        return Measurement(seconds, peak_kilobytes / 1024, output.read())


def report(job: str, ours: Measurement, peer_name: str, peer: Measurement) -> None:
    print(
        f"{job}: pysenti {ours.seconds:.2f} s, {ours.peak_megabytes:.0f} MB; "
        f"{peer_name} {peer.seconds:.2f} s, {peer.peak_megabytes:.0f} MB; {peer.seconds / ours.seconds:.1f}x"
    )
