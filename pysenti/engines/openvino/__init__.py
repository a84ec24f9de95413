"""The runtime that speeds up the torch engine's inference on a CPU. It needs no PyTorch."""

import sys

# Importing OpenVINO would report to Intel. Without this package, it takes its own silent stand-in.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
