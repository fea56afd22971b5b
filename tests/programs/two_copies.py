"""Takes libraries that each bring their own HIP, and prints the version that each call finds."""

import sys
from ctypes import CDLL, byref, c_int

libraries = [CDLL(path) for path in sys.argv[1:]]
for name in ["by_tail_call", "by_call", "hipRuntimeGetVersion"]:
    for library in libraries:
        version = c_int()
        assert getattr(library, name)(byref(version)) == 0
        print(version.value // 100000, end=" ")
