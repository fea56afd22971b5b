"""Captures and launches a graph with AMD's hip-python: here, or in two workers.

The argument is `here`, or the way in which multiprocessing starts the workers.
"""

import ctypes
import multiprocessing
import sys

from hip import hip, hiprtc

SOURCE = b'extern "C" __global__ void scale(float *values, int factor) { *values *= factor; }'


def checked(returned):
    status, *values = returned
    assert int(status) == 0, status
    return values[0] if values else None


def work(gpu):
    checked(hip.hipSetDevice(gpu))
    program = checked(hiprtc.hiprtcCreateProgram(SOURCE, b"scale.hip", 0, [], []))
    checked(hiprtc.hiprtcCompileProgram(program, 1, [b"--offload-arch=gfx90a"]))
    code = bytearray(checked(hiprtc.hiprtcGetCodeSize(program)))
    checked(hiprtc.hiprtcGetCode(program, code))
    module = checked(hip.hipModuleLoadData(code))
    scale = checked(hip.hipModuleGetFunction(module, b"scale"))

    values, stream = checked(hip.hipMalloc(4096)), checked(hip.hipStreamCreate())
    mode = hip.hipStreamCaptureMode.hipStreamCaptureModeGlobal
    checked(hip.hipStreamBeginCapture(stream, mode))
    checked(hip.hipMemsetAsync(values, 0, 4096, stream))
    for blocks in (1, 2, 3):
        arguments = (values, ctypes.c_int(blocks))
        sizes = (blocks, 1, 1, 64, 1, 1)
        checked(hip.hipModuleLaunchKernel(scale, *sizes, 0, stream, None, arguments))
    graph = checked(hip.hipStreamEndCapture(stream))
    launchable = checked(hip.hipGraphInstantiateWithFlags(graph, 0))
    for _ in range(10):
        checked(hip.hipGraphLaunch(launchable, stream))
    checked(hip.hipStreamSynchronize(stream))


if __name__ == "__main__":
    if sys.argv[1] == "here":
        work(0)
    else:
        context = multiprocessing.get_context(sys.argv[1])
        workers = [context.Process(target=work, args=(gpu,)) for gpu in (0, 1)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        sys.exit(any(worker.exitcode for worker in workers))
