"""Opens HIP or ROCr, uses it, and closes it without waiting for the GPU."""

import sys
import time
from ctypes import CDLL, byref, c_size_t, c_void_p

libc = CDLL(None)
library = CDLL(sys.argv[1])
if "amdhip64" in sys.argv[1]:
    memory = c_void_p()
    assert library.hipMalloc(byref(memory), c_size_t(512)) == 0
    for value in range(50):
        assert library.hipMemsetAsync(memory, value, c_size_t(512), None) == 0
else:
    assert library.hsa_init() == 0
    assert library.hsa_shut_down() == 0
assert libc.dlclose(c_void_p(library._handle)) == 0
time.sleep(0.1)
print("closed")
