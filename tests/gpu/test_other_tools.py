"""PyTorch's graphs, and the tools that want CUPTI too."""

import json
import sys

import pytest
from harness import DAGPROF, DECODE, Trace, nsys, program, run

STEPPED_ASIDE = "The program started a profiler of its own"
PROFILES_AT_ONCE = """
import torch
with torch.profiler.profile() as profile:
    torch.ones(4, device="cuda").sum().item()
print(sum(event.device_type.name == "CUDA" for event in profile.events()))
"""


@pytest.mark.parametrize(
    "flags", [[], ["--compile", "--layers", "2"]], ids=["graph", "compile"]
)
def test_a_decoding_step_agrees_with_torch_profiler(flags):
    # That setting makes PyTorch free CUPTI's memory, to which the graph still writes.
    trace = Trace(*DECODE, *flags, "--then-profile", 20, TEARDOWN_CUPTI="1")
    assert STEPPED_ASIDE in trace.run.stderr
    graph = max(trace.report["graphs"], key=lambda graph: graph["launches"])
    counts = graph["dispatches"]
    assert counts["expected"] == counts["attributed"] > 0
    kernels = [node for node in graph["nodes"] if node["kind"] == "kernel"]
    ours = [node["time_ns"]["median"] / 1e3 for node in kernels]
    pairs = list(
        zip(ours, json.loads(trace.run.stdout)["profiler"]["kernels_us"], strict=True)
    )
    worst = max(pairs, key=lambda pair: abs(pair[0] - pair[1]) / max(1, 0.05 * pair[1]))
    print(f"{len(pairs)} kernels; furthest apart: {worst} us")
    assert abs(worst[0] - worst[1]) <= max(1, 0.05 * worst[1])


def test_a_profiler_that_starts_before_cuda_gets_its_trace():
    trace = Trace(sys.executable, "-c", PROFILES_AT_ONCE)
    assert int(trace.run.stdout) >= 3
    assert "CUPTI serves one tool at a time" in trace.run.stderr


@pytest.mark.parametrize("is_outside", [False, True])
@pytest.mark.parametrize("tool", ["nsys", "ncu"])
def test_nsight_keeps_its_place(tool, is_outside):
    theirs, done = {
        "nsys": ([nsys(), "profile", "-t", "cuda"], "Generated"),
        "ncu": (
            ["ncu", "--clock-control=none", "--metrics=gpu__time_duration.sum"],
            "gpu__time",
        ),
    }[tool]
    tools = [*theirs, DAGPROF, "--"] if is_outside else [DAGPROF, "--", *theirs]
    finished = run(*tools, program("cases"), "diamond", 1)
    said = finished.stdout + finished.stderr
    assert "dagprof leaves it to the other" in said
    assert done in said


def test_a_decoding_step_has_its_layers_as_a_block_and_its_tokens_as_steps():
    report = Trace(*DECODE, "--layers", 8, "--steps", 1000).report
    steps = report["steps"]
    median = steps["time_ns"]["median"]
    assert steps["blocks"][0]["repeats"] == 8
    assert (
        abs(steps["count"] - report["graphs"][-1]["launches"]) <= 0.02 * steps["count"]
    )
    assert abs(sum(steps["parts_ns"].values()) - median) <= median / 100
