"""Captures a graph from several kinds of frame, in a thread while another holds the GIL."""

import multiprocessing
import os
import sys
import threading
import time
from ctypes import c_size_t

from hip_by_ctypes import Gpu


class Größe:
    def 填充(self, fill, size):
        fill(size)  # in a method


def generator(fill):
    yield fill(c_size_t(768))  # in a generator


def work():
    gpu = Gpu()
    memset = gpu.hip.hipMemsetAsync

    def fill(size):
        return memset(gpu.memory, 1, size, gpu.stream)  # the call

    with gpu.capture():
        memset(gpu.memory, 1, c_size_t(256), gpu.stream)  # directly
        Größe().填充(fill, c_size_t(512))
        next(generator(fill))
    gpu.replay(3)


def work_and_idle(done):
    work()
    done.set()
    time.sleep(60)


def in_thread():
    thread = threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        pass


def in_workers():
    context = multiprocessing.get_context("spawn")
    dones = [context.Event(), context.Event()]
    workers = [context.Process(target=work_and_idle, args=[own]) for own in dones]
    workers.append(multiprocessing.get_context("fork").Process(target=work))
    for worker in workers:
        worker.start()
    for done in dones:
        done.wait()
    workers[0].terminate()
    workers[1].kill()
    for worker in workers:
        worker.join()
    print(*[worker.exitcode for worker in workers])


if __name__ == "__main__":
    sys.setswitchinterval(0.0005)
    {"thread": in_thread, "workers": in_workers, "here": work}[sys.argv[1]]()
    print(os.environ.get("CUSTOMIZED", ""), end="")
