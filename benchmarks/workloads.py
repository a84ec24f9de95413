"""The nets, LMDBs and solvers that training is timed on.

Photos are JPEG records, as a bank's are. Captions are random words, with Flickr8k's lengths.
Features are random.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from statistics import harmonic_mean
from typing import Callable

import cv2
import numpy as np

from pysenti.encoders.cnn import CALIBRATION_PHOTOS
from pysenti.experiments.shin.captions.net import captioner_net
from pysenti.experiments.shin.captions.records import caption_rows
from pysenti.formats.nets import output_names, resolve
from pysenti.formats.photo_lmdb import JPEG_OPTIONS
from pysenti.formats.prototxt import packaged_net, packaged_solver, write_prototxt
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import TRAIN, Datum, Message

RANDOM = np.random.RandomState(0)


@dataclass(frozen=True)
class Workload:
    net: Message
    solver: str
    record: Callable[[], bytes]
    batch: int
    stretch: int  # iterations between two lines of the log
    items_per_record: int = 1
    records: int = 300


def classifier(name: str, batch: int) -> Workload:
    net = resolve(packaged_net(name), TRAIN)
    del net.layer[-1]
    for scores in output_names(net):
        net.layer.add(
            name=f"{scores} loss", type="SoftmaxWithLoss", bottom=[scores, "label"], top=[f"{scores}_loss"]
        )
    data = net.layer[0]
    data.type, data.transform_param.crop_size = "Data", data.input_param.shape[0].dim[2]
    data.ClearField("input_param")
    data.top.append("label")
    data.transform_param.mirror, data.data_param.backend = True, "LMDB"
    data.transform_param.mean_value.append(128)
    photos = cv2.imread(str(CALIBRATION_PHOTOS)).reshape(-1, 256, 256, 3)

    def record() -> bytes:
        jpeg = cv2.imencode(".jpg", photos[RANDOM.randint(len(photos))], JPEG_OPTIONS)[1].tobytes()
        return Datum(data=jpeg, encoded=True, label=RANDOM.randint(1000)).SerializeToString()

    return Workload(net, "sentiment", record, batch, stretch=1)


def captioner() -> Workload:
    def record() -> bytes:
        lengths = np.maximum(RANDOM.gamma(8, 1.35, 5).round().astype(int), 2)  # 10.8 words, give or take 3.8
        captions = [list(RANDOM.randint(1, 4500, length)) for length in lengths]
        return array_record(np.concatenate([RANDOM.exponential(size=4096), caption_rows(captions, 5, 20)]))

    net = resolve(captioner_net(4096, 4500, 5), TRAIN)
    return Workload(
        net, "captioner", record, net.layer[0].data_param.batch_size, stretch=10, items_per_record=5
    )


def bank_on_features() -> Workload:
    def record() -> bytes:
        row = RANDOM.normal(size=1024)
        return array_record(row / np.linalg.norm(row), RANDOM.randint(4342))

    net = resolve(packaged_net("anp_clip"), TRAIN)
    return Workload(net, "anp_clip", record, net.layer[0].data_param.batch_size, stretch=40, records=20_000)


def workloads(scale: int = 1) -> dict[str, Workload]:
    return {
        "caffenet": classifier("caffenet", 64 * scale),
        "inception": classifier("inception", 32 * scale),
        "lstm": captioner(),
        "anp-clip": bank_on_features(),
    }


def write_solver(work: Workload, folder: Path, stretch: int, stretches: int) -> Path:
    data = work.net.layer[0].data_param
    data.source, data.batch_size = str(folder / "lmdb"), work.batch
    folder.mkdir(exist_ok=True)
    write_records(folder / "lmdb", ((record_key(n), work.record()) for n in range(work.records)))
    solver = packaged_solver(work.solver)
    for field in ("net", "test_iter", "test_interval", "test_state"):
        solver.ClearField(field)
    solver.net_param.CopyFrom(work.net)
    solver.display, solver.max_iter = stretch, stretch * (stretches + 1) + 1
    solver.base_lr, solver.snapshot, solver.snapshot_after_train = 1e-5, 0, False
    write_prototxt(folder / "solver.prototxt", solver)
    return folder / "solver.prototxt"


def pace(log: str) -> float:
    """Iterations a second, after the first two stretches."""
    return harmonic_mean([float(rate) for rate in re.findall(r"\((\S+) iter/s", log)[2:]])
