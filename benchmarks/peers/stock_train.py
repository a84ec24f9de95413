"""Training in stock PyTorch: eager, channels-last, bf16 where it is native, and a DataLoader.

It logs its pace as Caffe does.

Usage: stock_train.py caffenet|inception|lstm|anp-clip SOLVER [DEVICE]
"""

import os
import sys
import time
from pathlib import Path

import torch
from stock_nets import StockCaptioner, StockCnn, quickest_dtype
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, Dataset, RandomSampler

from pysenti.formats.nets import resolve
from pysenti.formats.prototxt import packaged_net, read_solver
from pysenti.formats.records import open_records

name, solver, device = sys.argv[1], read_solver(Path(sys.argv[2])), [*sys.argv[3:], "cpu"][0]
source = solver.net_param.layer[0]


class Records(Dataset):
    def __init__(self):
        self.records = open_records(Path(source.data_param.source))
        self.keys = self.records.keys()

    def __len__(self):
        return len(self.keys)

    def __getitem__(self, index):
        array, label = self.records.decode(self.records.fetch([self.keys[index]])[0])
        values, crop = torch.tensor(array), source.transform_param.crop_size
        if crop:
            y, x = torch.randint(257 - crop, [2])
            values = values[:, y : y + crop, x : x + crop]
            values = values.flip(2) if torch.rand(1) < 0.5 else values
        return values, label


if name == "lstm":
    model = StockCaptioner(4500).to(device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-5, fused=True)
elif name == "anp-clip":
    model = torch.nn.Linear(1024, 4342).to(device)
    optimiser = torch.optim.SGD(model.parameters(), 1e-5, momentum=0.9, fused=True)
else:
    net = resolve(packaged_net(name))
    del net.layer[-1]
    model = StockCnn(net).to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(model.parameters(), 1e-5, momentum=0.9, weight_decay=5e-4, fused=True)


def loss_of(values, labels):
    if name == "anp-clip":
        return cross_entropy(model(values.flatten(1)), labels)
    if name != "lstm":
        photos = (values - 128.0).contiguous(memory_format=torch.channels_last)
        return sum(cross_entropy(scores, labels) for scores in model(photos))
    features, words, targets = values.flatten(1).split([4096, 100, 100], 1)
    words, targets = (rows.reshape(-1, 20).t().long() for rows in (words, targets))
    longest = int((targets >= 0).sum(0).max())
    return cross_entropy(
        model(features, words[:longest]).flatten(0, 1), targets[:longest].flatten(), ignore_index=-1
    )


torch.backends.cudnn.benchmark = True
records, batch = Records(), source.data_param.batch_size
sampler = RandomSampler(records, num_samples=batch * solver.max_iter)
decoders = (
    {"num_workers": 16, "pin_memory": True} if device != "cpu" else {"num_workers": os.cpu_count() // 2}
)
shown_at = time.perf_counter()
for iteration, parts in enumerate(DataLoader(records, batch, sampler=sampler, **decoders)):
    with torch.autocast(
        device.split(":")[0], torch.bfloat16, enabled=quickest_dtype(device) == torch.bfloat16
    ):
        loss = loss_of(*(part.to(device, non_blocking=True) for part in parts))
    loss.backward()
    if solver.clip_gradients > 0:
        torch.nn.utils.clip_grad_norm_(model.parameters(), solver.clip_gradients)
    optimiser.step()
    optimiser.zero_grad()
    if iteration % solver.display == 0:
        value, now = loss.item(), time.perf_counter()
        print(
            f"Iteration {iteration} ({solver.display / (now - shown_at):g} iter/s), loss = {value}",
            file=sys.stderr,
        )
        shown_at = now
