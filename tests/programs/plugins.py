"""Loads each library in turn, calls it, and closes it. Prints how many addresses they had."""

import _ctypes
import ctypes
import sys

hip = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
assert hip.hipInit(0) == 0
addresses = []
for path in sys.argv[2:]:
    library = ctypes.CDLL(path)
    assert library.build_graph() == 0
    addresses.append(ctypes.cast(library.build_graph, ctypes.c_void_p).value)
    _ctypes.dlclose(library._handle)
print("the last two share an address:", addresses[-1] == addresses[-2])
