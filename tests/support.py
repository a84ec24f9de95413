"""What several test files need."""

import os
import socket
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


def invoke(program, *arguments, status=0):
    """As `run`, in this process: quicker, and it sees a test's patches. Returns all that was printed."""
    from click.testing import CliRunner

    from data_tools.cli import main as data_main
    from pysenti.cli import main

    commands = {"pysenti": main, "pysenti-data": data_main}[program]
    done = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def torchrun(*arguments):
    """Run `pysenti` as two machines of one worker each, both on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = ["-m", "pysenti", "--", *map(str, arguments)]
    nodes = [
        subprocess.Popen([*launcher, f"--node-rank={rank}", *command], env=environment) for rank in (0, 1)
    ]
    try:
        assert [node.wait(timeout=180) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
