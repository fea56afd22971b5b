"""Opens HIP with ctypes, and launches a captured graph of two memsets five times."""

import sys
from ctypes import CDLL, CFUNCTYPE, byref, c_int, c_size_t, c_uint64, c_void_p

assert not hasattr(CDLL(None), "hipMalloc"), "HIP seems to be loaded before it is"
hip = CDLL(sys.argv[1])


def call(name, *arguments):
    assert getattr(hip, name)(*arguments) == 0, name


memory, stream, graph, launchable, address = (c_void_p() for _ in range(5))
call("hipMalloc", byref(memory), c_size_t(512))
call("hipStreamCreate", byref(stream))
call("hipStreamBeginCapture", stream, 0)
call("hipMemsetAsync", memory, 1, c_size_t(512), stream)
call("hipMemsetAsync", memory, 2, c_size_t(256), stream)
call("hipStreamEndCapture", stream, byref(graph))
call("hipGraphInstantiate", byref(launchable), graph, None, None, c_size_t(0))

call("hipGetProcAddress", b"hipGraphLaunch", byref(address), 600, c_uint64(0), None)
launch = CFUNCTYPE(c_int, c_void_p, c_void_p)(address.value)
for _ in range(4):
    assert launch(launchable, stream) == 0
call("hipGraphLaunch", launchable, stream)
call("hipStreamSynchronize", stream)
