"""As much of HIP as the Python programs here need. `HIP_LIBRARY` names it."""

import contextlib
import os
from ctypes import CDLL, byref, c_size_t, c_void_p


class Gpu:
    def __init__(self):
        # A call through `CDLL` releases the GIL.
        self.hip = CDLL(os.environ["HIP_LIBRARY"])
        self.memory, self.stream, self.exec = c_void_p(), c_void_p(), c_void_p()
        self.fills = 0
        self.call("hipMalloc", byref(self.memory), c_size_t(1 << 20))
        self.call("hipStreamCreate", byref(self.stream))

    def call(self, name, *arguments):
        assert getattr(self.hip, name)(*arguments) == 0, name

    def fill(self):
        """Each has its own size, which tells the nodes apart."""
        self.fills += 1
        size = c_size_t(256 * self.fills)
        self.call("hipMemsetAsync", self.memory, 1, size, self.stream)

    @contextlib.contextmanager
    def capture(self):
        graph = c_void_p()
        self.call("hipStreamBeginCapture", self.stream, 2)
        yield
        self.call("hipStreamEndCapture", self.stream, byref(graph))
        self.call(
            "hipGraphInstantiate", byref(self.exec), graph, None, None, c_size_t(0)
        )

    def replay(self, times=1):
        for _ in range(times):
            self.call("hipGraphLaunch", self.exec, self.stream)
            self.call("hipStreamSynchronize", self.stream)
