"""Prints what tracing costs on this GPU, beside Nsight Systems and torch.profiler."""

import json
import statistics
import sys

from harness import DECODE, Trace, nsys, program, run

DETAILS = ["auto", "nodes", "launch"]


def chain_times(printed):
    [line] = [line for line in printed.splitlines() if "times " in line]
    return [float(word) for word in line.split("times ")[1].split()]


def decode_times(printed):
    result = json.loads(printed[printed.index('{"mean_us"') :].splitlines()[0])
    return [result["mean_us"], result["events_us"]]


def measure(command, times_of):
    """A launch's mean time under each tool, and the other figures, from one run of each."""
    figures = {}
    figures["untraced"], figures["CUDA events, untraced"] = times_of(run(*command).stdout)
    for mode in ["graph", "node"]:
        flags = ["-t", "cuda", "-s", "none", f"--cuda-graph-trace={mode}"]
        printed = run(nsys(), "profile", *flags, *command).stdout
        figures[f"Nsight Systems, {mode}"] = times_of(printed)[0]
    for detail in DETAILS:
        trace = Trace(*command, detail=detail)
        figures[detail] = times_of(trace.run.stdout)[0]
        [graph] = trace.report["graphs"]
        if detail == "auto":
            figures["reported by auto"] = graph["device_time_ns"]["median"] / 1e3
        if detail == "nodes":
            size = sum(log.stat().st_size for log in trace.folder.glob("*.dagprof"))
            figures["bytes per dispatch"] = size / graph["dispatches"]["seen"]
    return figures


def show(title, rounds):
    print(f"{title}: medians of {len(rounds)}, in us")
    figures = {name: statistics.median(own[name] for own in rounds) for name in rounds[0]}
    added = {name: value - figures["untraced"] for name, value in figures.items()}
    for name, value in figures.items():
        values = [own[name] for own in rounds]
        line = f"  {name:24}{value:9.1f}  ({min(values):.1f} to {max(values):.1f})"
        if name in DETAILS or name.startswith("Nsight"):
            line += f"  adds {added[name] / added['Nsight Systems, node']:.3f} of node mode's"
        print(line, flush=True)


def main(workloads):
    print(run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").stdout)
    if "chain" in workloads:
        chain = [program("cases"), "chain", 5000]
        show("256-kernel chain", [measure(chain, chain_times) for _ in range(3)])
    if "decode" in workloads:
        show("Decoding step", [measure([*DECODE, "--steps", 2000], decode_times)])
        printed = run(*DECODE, "--steps", 3, "--then-profile", 100).stdout
        profiler = json.loads(printed)["profiler"]
        size = profiler["bytes"] / len(profiler["kernels_us"])
        print(f"  torch.profiler {profiler['mean_us']:.1f}, and {size:.0f} bytes per kernel")


if __name__ == "__main__":
    main(sys.argv[1:] or ["chain", "decode"])
