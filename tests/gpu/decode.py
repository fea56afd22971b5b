"""A Llama-shaped decoding step with random weights, replayed as a CUDA graph. Prints JSON."""

import argparse
import hashlib
import json
import os
import statistics
import tempfile
import time

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def make_forward(layers):
    torch.manual_seed(0)
    config = LlamaConfig(
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=8,
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).to(torch.bfloat16).eval()
        token = torch.ones(1, 1, dtype=torch.long)
        mask = torch.zeros(1, 1, 1, 1, dtype=torch.bfloat16)

    return lambda: model(token, attention_mask=mask, use_cache=False).logits


def capture(forward):
    """A function that replays it, and the time that its calls took while they were captured."""
    forward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), torch.cuda.nvtx.range("decode"):
        start = time.perf_counter()
        logits = forward()
        capture_us = (time.perf_counter() - start) * 1e6
    return lambda: (graph.replay(), logits)[1], capture_us


def mean_us(step, steps):
    start = time.perf_counter()
    for _ in range(steps):
        step()
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / steps * 1e6


def between_events_us(step):
    before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    before.record()
    step()
    after.record()
    after.synchronize()
    return before.elapsed_time(after) * 1e3


def trace_events(profile):
    """In order of time, with the size of their file."""
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        with open(file.name) as text:
            events = json.load(text)["traceEvents"]
        events.sort(key=lambda event: event.get("ts", 0))
        return events, os.path.getsize(file.name)


def eager_operators(forward):
    """The operator of each kernel, as torch.profiler has it."""
    forward()
    with torch.profiler.profile() as profile:
        mean_us(forward, 1)
    events, _ = trace_events(profile)
    operators, kernels = (
        [event for event in events if event.get("cat") == kind]
        for kind in ["cpu_op", "kernel"]
    )
    names = {event["args"]["External id"]: event["name"] for event in operators}
    return [names.get(event["args"].get("External id")) for event in kernels]


def profiled(step, steps):
    """What torch.profiler saw of the graph's launches."""
    with torch.profiler.profile() as profile:
        mean = mean_us(step, steps)
    events, size = trace_events(profile)
    calls = [event for event in events if "GraphLaunch" in event.get("name", "")]
    launches = {call["args"]["correlation"]: [] for call in calls}
    for event in events:
        if event.get("cat") == "kernel":
            launches.get(event["args"]["correlation"], []).append(event)
    kernels = zip(*launches.values(), strict=True)
    medians = [statistics.median(run["dur"] for run in runs) for runs in kernels]
    return {"mean_us": mean, "kernels_us": medians, "bytes": size / steps}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--layers", type=int, default=16)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--captures", type=int, default=1)
    parser.add_argument("--then-profile", type=int, default=0, metavar="STEPS")
    parser.add_argument("--eager-operators", action="store_true")
    chosen = parser.parse_args()
    forward = make_forward(chosen.layers)
    if chosen.eager_operators:
        print(json.dumps(eager_operators(forward)))
        return
    if chosen.compile:
        step, captures_us = torch.compile(forward, mode="reduce-overhead"), []
    else:
        (*_, step), captures_us = zip(
            *(capture(forward) for _ in range(chosen.captures)), strict=True
        )
    mean_us(step, 3)
    result = {
        "mean_us": mean_us(step, chosen.steps),
        "events_us": statistics.median(between_events_us(step) for _ in range(50)),
        "captures_us": captures_us,
    }
    if chosen.then_profile:
        result["profiler"] = profiled(step, chosen.then_profile)
    output = step().view(torch.uint8).cpu().numpy()
    result["checksum"] = hashlib.sha256(output).hexdigest()
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    with torch.no_grad():
        main()
