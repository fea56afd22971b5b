"""Uses the `dagprof` package: 20 steps of two launches each, and one launch while paused."""

import asyncio

import dagprof
from hip_by_ctypes import Gpu

gpu = Gpu()


@dagprof.range("decorated")
def layer():
    gpu.fill()


@dagprof.range("awaited")
async def later():
    await asyncio.sleep(0)
    gpu.fill()


with gpu.capture():
    with dagprof.range("outer <b>"):
        layer()
    asyncio.run(later())
    gpu.fill()
for _ in range(20):
    dagprof.step()
    gpu.replay(2)
dagprof.pause()
gpu.replay()
dagprof.resume()
print("done")
