"""What several test files need."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
CAFFE_ENV = ROOT / ".envs" / "caffe"


def run(program, *arguments, status=0, **options):
    """Run an installed command as a user would, and check that it ends as expected, with no traceback."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done
