"""Time, peak memory and disk of `pysenti detect --out` on a long list, and of running it again.

Usage: python benchmarks/million_photos.py [PHOTOS]
The listed photos do not exist. Random features stand in for the encoder's, and a hash of each name for that
of its file. So this measures the list, the shipped bank, the journal and the output.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from side_by_side import measure

DETECT = """
import numpy as np, xxhash
from pysenti.analysis import result_file
from pysenti.cli import main
from pysenti.encoders.encoder import Encoder

random = np.random.default_rng(0)
Encoder.cached = lambda encoder, photos: (random.standard_normal(encoder.size, "f4") / 32 for _ in photos)
result_file.content_ids = lambda paths: (xxhash.xxh3_128_hexdigest(path.encode()) for path in paths)
main()
"""


def main(photos: str = "1000000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        listed, out = Path(folder, "photos.txt"), Path(folder, "out.csv")
        files = (out, out.with_name(".out.csv.journal"))
        for step, count in (("first run", int(photos)), ("again, with one photo more", int(photos) + 1)):
            with listed.open("w") as file:
                file.writelines(
                    f"{folder}/flickr/{n % 1000:03}/{n:011}_0123456789.jpg\n" for n in range(count)
                )
            before = {path.stat().st_ino for path in files if path.exists()}
            run = measure([sys.executable, "-c", DETECT, "detect", listed, "--out", out])
            print(f"{step}: {run.seconds:.0f} s, {run.peak_megabytes:.0f} MB of memory")
            for path in files:
                how = "added to in place" if path.stat().st_ino in before else "a new file"
                print(f"  {path.name}: {path.stat().st_size / 1e6:.1f} MB, {how}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
