"""A trace, as the `dagprof` program reads it. All analysis happens there."""

from __future__ import annotations

import html
import json
import os
import subprocess
import tempfile
import warnings
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagprof._stream import Stream

if TYPE_CHECKING:
    import pyarrow


class TraceError(Exception):
    """The trace cannot be read. The message says why."""


def _dagprof(*arguments: str) -> str:
    """Runs the program that was installed with this package, and gives its output."""
    files = metadata.files("dagprof") or []
    program = next(str(own.locate()) for own in files if own.match("bin/dagprof"))
    finished = subprocess.run(
        [program, *arguments], capture_output=True, check=False, encoding="utf-8"
    )
    if finished.returncode != 0:
        raise TraceError(finished.stderr.strip().removeprefix("dagprof: "))
    return finished.stdout


class Trace:
    """One run. Its tables are made when they are first asked for."""

    def __init__(self, path: Path, flags: list[str]) -> None:
        self.path = path
        self._chosen = [*flags, "--", str(path)]
        self.report: dict[str, Any] = json.loads(self._report("json"))
        """The whole JSON report."""

    def _report(self, form: str) -> str:
        return _dagprof("report", f"--format={form}", *self._chosen)

    def __repr__(self) -> str:
        return f"<dagprof.Trace {self.path}: {self.report['completeness'][0]}>"

    def __str__(self) -> str:
        return self._report("text")

    def _repr_html_(self) -> str:
        # The page's links would otherwise lead to the notebook's address.
        base = '<head><base href="about:srcdoc">'
        page = html.escape(self._report("html").replace("<head>", base, 1))
        style = "width: 100%; height: 800px; border: 0"
        return (
            f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
        )

    @cached_property
    def graphs(self) -> pyarrow.Table:
        from dagprof import _tables

        return _tables.graphs(self.report)

    @cached_property
    def nodes(self) -> pyarrow.Table:
        from dagprof import _tables

        return _tables.nodes(self.report)

    @cached_property
    def steps(self) -> pyarrow.Table:
        from dagprof import _tables

        return _tables.steps(self.report)

    @cached_property
    def findings(self) -> pyarrow.Table:
        from dagprof import _tables

        return _tables.findings(self.report)

    @cached_property
    def launches(self) -> pyarrow.Table:
        return self._stream("launches").to_table()

    @cached_property
    def dispatches(self) -> Stream:
        return self._stream("dispatches")

    @cached_property
    def _converted(self) -> tempfile.TemporaryDirectory[str]:
        folder = tempfile.TemporaryDirectory(prefix="dagprof-")
        flags = ["--output-format=parquet", "--output-file=%hostname%-%pid%"]
        _dagprof("convert", *flags, f"--output-directory={folder.name}", *self._chosen)
        return folder

    def _stream(self, table: str) -> Stream:
        from dagprof import _tables

        folder = Path(self._converted.name, "parquet", table)
        return _tables.stream(self.report, folder, self._converted)


def load(
    path: str | os.PathLike[str] = "dagprof-trace",
    *,
    run: int | str | None = None,
    step_range: str | None = None,
) -> Trace:
    """Read the trace in a folder. The options are those of `dagprof report`.

    It warns if the trace is incomplete.
    """
    options = {"run": run, "step-range": step_range}
    flags = [f"--{name}={own}" for name, own in options.items() if own is not None]
    trace = Trace(Path(path).expanduser().absolute(), flags)
    if not trace.report["whole"]:
        warnings.warn(" ".join(trace.report["completeness"]), stacklevel=2)
    return trace
