"""Builds and runs programs on a real NVIDIA GPU. `DAGPROF` names the program under test."""

import functools
import glob
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.dataset

HERE = Path(__file__).resolve().parent
DAGPROF = os.path.abspath(os.environ["DAGPROF"])
SCRATCH = tempfile.TemporaryDirectory()
DECODE = [sys.executable, HERE / "decode.py"]


def run(*command, succeeds=True, **variables):
    finished = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        timeout=240,
        cwd=SCRATCH.name,
        env=os.environ | variables,
        check=False,
    )
    assert (finished.returncode == 0) == succeeds, (finished.stdout + finished.stderr)[
        -3000:
    ]
    return finished


@functools.cache
def program(name):
    built = Path(SCRATCH.name) / name
    flags = ["-O2", "-g", "-std=c++17", "-arch=native"]
    run("nvcc", *flags, HERE / f"{name}.cu", "-o", built)
    return built


def nsys():
    """A toolkit without Nsight Systems has a copy inside Nsight Compute."""
    inside = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or max(inside)


class Trace:
    def __init__(self, *command, detail=None, **others):
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
        flags = ["--graph-detail", detail] if detail else []
        self.run = run(DAGPROF, "-d", self.folder, *flags, "--", *command, **others)

    @functools.cached_property
    def report(self):
        return json.loads(
            run(DAGPROF, "report", self.folder, "--format", "json").stdout
        )

    def dispatches(self):
        run(DAGPROF, "convert", self.folder, "-f", "parquet")
        table = pyarrow.dataset.dataset(self.folder / "parquet/dispatches").to_table()
        return table.to_pylist()
