"""Copy the sample photos that scikit-image and scikit-learn install into a folder."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

SAMPLES = {
    "skimage": [
        f"data/{name}"
        for name in ("astronaut.png", "camera.png", "chelsea.png", "motorcycle_left.png", "rocket.jpg")
    ],
    "sklearn": ["datasets/images/china.jpg"],
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for package, names in SAMPLES.items():
        for name in names:
            shutil.copy(Path(find_spec(package).origin).parent / name, folder)
