"""Offers the collector a table as a ROCr of the far future would, and prints whether it took it."""

from ctypes import CDLL, c_bool, c_uint32

on_load = CDLL(None).OnLoad
on_load.restype = c_bool
print(on_load((c_uint32 * 4)(99, 16, 0, 0), 99, 0, None))
