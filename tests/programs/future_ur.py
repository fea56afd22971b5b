"""Announces a stream to the subscriber as a Unified Runtime of the far future would."""

import os
from ctypes import CDLL

dispatcher = CDLL(os.environ["XPTI_FRAMEWORK_DISPATCHER"])
CDLL(os.environ["XPTI_SUBSCRIBERS"]).xptiTraceInit(9, 1, b"9.1", b"ur.call")
