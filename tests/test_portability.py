"""The everyday commands, in a Python from which what only POSIX has is taken away."""

import subprocess
import sys

import pytest

from tests.small_models import write_photos
from tests.three_classes import training_command

AS_ON_WINDOWS = """
import errno, fcntl, os, signal, stat, sys
from importlib import import_module
import filelock, torch._dynamo  # which choose by platform as they are imported

def fsync(file, flags=fcntl.fcntl):
    file = file if isinstance(file, int) else file.fileno()
    if flags(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        raise OSError(errno.EBADF, "Bad file descriptor")

os.fsync = fsync
for name in "SIGHUP SIGKILL SIGUSR1 SIGALRM SIGBUS pthread_sigmask sigwaitinfo alarm".split():
    delattr(signal, name)
for name in "fork setsid killpg nice sched_getaffinity statvfs mkfifo pread posix_fadvise".split():
    delattr(os, name)
sys.modules.update(dict.fromkeys(["fcntl", "resource", "openvino"]))
import_module("pysenti.base.files").WINDOWS = True
for line in sys.argv[1:]:
    program, *arguments = line.split()
    main = import_module({"pysenti": "pysenti.cli", "pysenti-data": "data_tools.cli"}[program]).main
    main(arguments, standalone_mode=False)
"""


@pytest.mark.torch
@pytest.mark.skipif(sys.platform != "linux", reason="it starts from what Linux has")
def test_the_everyday_commands_need_nothing_of_posix(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos")
    photo = next(tmp_path.glob("photos/*")).rename("photo.png")
    (tmp_path / "list.txt").write_text(f"{photo} 0\n")
    commands = [
        "pysenti-data lmdb list.txt photo_lmdb",
        " ".join(training_command("max_iter: 5 base_lr: 0.1")),
        *(
            f"pysenti {name} {photo} --out {name}.csv --html {name}.html"
            for name in ("caption", "detect", "describe")
        ),
    ]
    subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, *commands], check=True)
    made = ["photo_lmdb/data.mdb", "out/net_iter_5.caffemodel", "caption.csv", "detect.csv", "describe.html"]
    assert all((tmp_path / name).stat().st_size for name in made)
