"""Prints what tracing costs on this GPU, beside Nsight Systems and torch.profiler."""

import json
import os
import signal
import statistics
import subprocess
import sys

from harness import DECODE, SCRATCH, Trace, nsys, program, run


def chain_times(printed):
    [line] = [line for line in printed.splitlines() if "times " in line]
    return [float(word) for word in line.split("times ")[1].split()]


def decode_times(printed):
    result = json.loads(printed[printed.index('{"mean_us"') :].splitlines()[0])
    return [result["mean_us"], result["events_us"]]


def printed_under_nsight(mode, command):
    """Nsight is ended once the program has printed, since saving its trace takes minutes."""
    flags = ["-t", "cuda", "-s", "none", f"--cuda-graph-trace={mode}"]
    words = [str(word) for word in [nsys(), "profile", *flags, *command]]
    options = {"cwd": SCRATCH.name, "text": True, "start_new_session": True}
    with subprocess.Popen(words, stdout=subprocess.PIPE, **options) as tool:
        line = next(
            line for line in tool.stdout if "times " in line or "mean_us" in line
        )
        os.killpg(tool.pid, signal.SIGKILL)
    return line


def show(title, command, times_of):
    untraced, between_events = times_of(run(*command).stdout)
    print(
        f"{title}: a launch takes {untraced:.1f} us, or {between_events:.1f} between events"
    )
    added = {}

    def show_time(tool, printed):
        added[tool] = times_of(printed)[0] - untraced
        share = added[tool] / added["Nsight Systems, node"]
        print(
            f"  {tool:22} adds {added[tool]:7.1f} us, {share:.3f} of the first",
            flush=True,
        )

    for mode in ["node", "graph"]:
        show_time(f"Nsight Systems, {mode}", printed_under_nsight(mode, command))
    for detail in ["auto", "nodes"]:
        trace = Trace(*command, detail=detail)
        show_time(detail, trace.run.stdout)
        [graph] = trace.report["graphs"]
        if detail == "auto":
            reported = graph["device_time_ns"]["median"] / 1e3
            print(
                f"    It reports {reported:.1f} us, {reported / between_events - 1:+.1%}"
            )
        else:
            size = sum(log.stat().st_size for log in trace.folder.glob("*.dagprof"))
            print(
                f"    Its log has {size / graph['dispatches']['seen']:.1f} bytes per dispatch"
            )


def show_captures():
    command = [*DECODE, "--steps", 3, "--captures", 15]
    runs = [run(*command), Trace(*command).run]
    times = [json.loads(own.stdout)["captures_us"] for own in runs]
    for which, pick in [("first", lambda own: own[0]), ("median", statistics.median)]:
        untraced, traced = map(pick, times)
        print(
            f"The {which} capture takes {untraced:.0f} us, and {traced / untraced:.2f} times that traced"
        )


def main(workloads):
    print(
        run(
            "nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"
        ).stdout
    )
    if "chain" in workloads:
        show("256-kernel chain", [program("cases"), "chain", 5000], chain_times)
    if "capture" in workloads:
        show_captures()
    if "decode" in workloads:
        show("Decoding step", [*DECODE, "--steps", 2000], decode_times)
        printed = run(*DECODE, "--steps", 3, "--then-profile", 100).stdout
        profiler = json.loads(printed)["profiler"]
        size = profiler["bytes"] / len(profiler["kernels_us"])
        print(
            f"  torch.profiler {profiler['mean_us']:.1f}, and {size:.0f} bytes per kernel"
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["chain", "capture", "decode"])
