"""Makes a call that does not start the GPU, forks, and makes it again in the child."""

import ctypes
import os
import sys

hip = ctypes.CDLL(sys.argv[1])
hip.hipGetErrorName(0)
if os.fork() == 0:
    hip.hipGetErrorName(0)
    assert hip.hipInit(0) == 0
    memory = ctypes.c_void_p()
    assert hip.hipMalloc(ctypes.byref(memory), 64) == 0
    assert hip.hipMemset(memory, 0, 64) == 0
    assert hip.hipDeviceSynchronize() == 0
    print(os.getpid())
else:
    assert os.wait()[1] == 0
