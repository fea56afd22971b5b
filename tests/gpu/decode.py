"""A Llama-shaped decoding step with random weights, replayed as a CUDA graph. Prints JSON."""

import argparse
import json
import os
import statistics
import tempfile
import time

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def make_step(is_compiled, layers):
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

    def forward():
        return model(token, attention_mask=mask, use_cache=False).logits

    if is_compiled:
        return torch.compile(forward, mode="reduce-overhead")
    forward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), torch.cuda.nvtx.range("decode"):
        logits = forward()
    return lambda: (graph.replay(), logits)[1]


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


def profiled(step, steps):
    """What torch.profiler saw of the graph's launches."""
    with torch.profiler.profile() as profile:
        mean = mean_us(step, steps)
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        size = os.path.getsize(file.name)
        with open(file.name) as text:
            events = json.load(text)["traceEvents"]
    calls = [event for event in events if "GraphLaunch" in event.get("name", "")]
    launches = {call["args"]["correlation"]: [] for call in calls}
    for event in sorted(events, key=lambda event: event.get("ts", 0)):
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
    parser.add_argument("--then-profile", type=int, default=0, metavar="STEPS")
    chosen = parser.parse_args()
    step = make_step(chosen.compile, chosen.layers)
    mean_us(step, 3)
    result = {
        "mean_us": mean_us(step, chosen.steps),
        "events_us": statistics.median(between_events_us(step) for _ in range(50)),
    }
    if chosen.then_profile:
        result["profiler"] = profiled(step, chosen.then_profile)
    result["checksum"] = step().double().sum().item()
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    with torch.no_grad():
        main()
