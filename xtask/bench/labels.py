"""Captures a transformer on PyTorch for the CPU, with a HIP node for each linear layer.

It prints the nodes, and this thread's seconds for a capture and for a replay. With `bare`,
the graph that is replayed has as many nodes, but was captured outside PyTorch.
"""

import statistics
import sys
import time
import warnings
from collections.abc import Callable

import torch
from hip_by_ctypes import Gpu

warnings.simplefilter("ignore")
gpu = Gpu()


def addmm(*inputs: torch.Tensor) -> torch.Tensor:
    gpu.fill()
    return torch.ops.aten.addmm.out(*inputs, out=inputs[0].new_empty(0))


def seconds(work: Callable[[], None], times: int) -> float:
    taken = []
    for _ in range(times):
        start = time.thread_time()
        work()
        taken.append(time.thread_time() - start)
    return statistics.median(taken)


library = torch.library.Library("aten", "IMPL")
library.impl("addmm", addmm, "CPU")
torch.set_num_threads(1)
torch.set_grad_enabled(False)
layer = torch.nn.TransformerEncoderLayer(64, 4, dim_feedforward=256, dropout=0)
model, tokens = torch.nn.TransformerEncoder(layer, 16), torch.ones(8, 1, 64)


def capture() -> None:
    gpu.fills = 0
    with gpu.capture():
        model(tokens)


capturing = seconds(capture, 15)
nodes, gpu.fills = gpu.fills, 0
if sys.argv[1:] == ["bare"]:
    with gpu.capture():
        for _ in range(nodes):
            gpu.fill()
print(nodes, capturing, seconds(gpu.replay, 500))
