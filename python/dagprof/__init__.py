"""Mark a program's ranges and steps for dagprof, and read its traces as Arrow tables."""

from dagprof._annotations import pause, range, resume, step
from dagprof._stream import Stream
from dagprof._trace import Trace, TraceError, load

__all__ = [
    "Stream",
    "Trace",
    "TraceError",
    "load",
    "pause",
    "range",
    "resume",
    "step",
]
