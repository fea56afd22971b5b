"""Captures a model on PyTorch for the CPU, some of whose operators also put a node into a HIP graph."""

import sys
import warnings

import torch
from hip_by_ctypes import Gpu
from torch import nn

gpu = Gpu()
warnings.simplefilter("ignore")
library = torch.library.Library("aten", "IMPL")


def with_nodes(operator, count):
    """Its `out` form does the arithmetic."""

    def run(*arguments):
        for _ in range(count):
            gpu.fill()
        like = arguments[0][0] if operator == "cat" else arguments[0]
        return getattr(torch.ops.aten, operator).out(*arguments, out=like.new_empty(0))

    library.impl(operator, run, "CPU")


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.up_proj = nn.Linear(16, 64, bias=False)
        self.down_proj = nn.Linear(64, 16)

    def forward(self, x):
        return self.down_proj(nn.Sigmoid()(self.up_proj(x)))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([Mlp(), Mlp()])

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return torch.cat([x, x[:1]])


def eager():
    for operator, count in [("mm", 1), ("sigmoid", 1), ("addmm", 2), ("cat", 1)]:
        with_nodes(operator, count)
    model, x = Model().to(torch.bfloat16), torch.ones(2, 16, dtype=torch.bfloat16)
    with torch.profiler.record_function("decode"), gpu.capture():
        result = model(x)  # the user's line
    gpu.replay(3)
    print(result.tolist())


def compiled():
    """Prints how often it was compiled."""
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    with_nodes("sigmoid", 1)
    model, x = torch.compile(Mlp(), backend=backend), torch.ones(2, 16)
    model(x)
    with gpu.capture():
        model(x)
    gpu.replay()
    print(len(graphs))


with torch.no_grad():
    torch.manual_seed(0)
    {"eager": eager, "compiled": compiled}[sys.argv[1]]()
