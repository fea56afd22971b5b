"""What a program tells the collectors. Without any, all of it does nothing."""

import ctypes
import functools
import inspect
import itertools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPEN, _CLOSE, _MARK, _PAUSE, _RESUME = 0, 1, 2, 3, 4
_handles = itertools.count(1)


def _find_collectors() -> list[Callable[[int, int, bytes, bool], None]]:
    """HIP's is preloaded. The driver loads CUDA's, but perhaps only later."""
    libraries: list[str | None] = [None]
    cuda = os.environ.get("CUDA_INJECTION64_PATH", "")
    if cuda.endswith("libdagprof_cuda.so") and os.path.isfile(cuda):
        libraries.append(cuda)
    signature = ctypes.PYFUNCTYPE(
        None, ctypes.c_uint32, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_bool
    )
    return [
        signature(("dagprof_annotate", library))
        for library in map(ctypes.PyDLL, libraries)
        if hasattr(library, "dagprof_annotate")
    ]


_collectors = _find_collectors()


def _is_heard() -> bool:
    """A call into C would make `torch.compile` break its graph there."""
    compiler = sys.modules.get("torch.compiler")
    return bool(_collectors) and not (compiler and compiler.is_compiling())


def _tell(operation: int, handle: int = 0, text: str = "") -> None:
    for index, collector in enumerate(_collectors):
        collector(operation, handle, text.encode(errors="replace"), index == 0)


class range:
    """A named part of the program, as a context manager or a decorator.

    Nodes that are captured inside it have its name among their ranges.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a range takes a name, as in @dagprof.range("name")')
        self.name = name
        self._open: list[int] = []

    def __enter__(self) -> None:
        if _is_heard():
            self._open.append(next(_handles))
            _tell(_OPEN, self._open[-1], self.name)

    def __exit__(self, *_: object) -> None:
        if self._open:
            _tell(_CLOSE, self._open.pop())

    def __call__(self, function: _Function) -> _Function:
        name = self.name

        def call(*arguments: Any, **named: Any) -> Any:
            with range(name):
                return function(*arguments, **named)

        async def await_(*arguments: Any, **named: Any) -> Any:
            with range(name):
                return await function(*arguments, **named)

        wrapper = await_ if inspect.iscoroutinefunction(function) else call
        return cast(_Function, functools.wraps(function)(wrapper))


def step() -> None:
    """Begin a step, which lasts until the next call. Reports then use these steps."""
    if _is_heard():
        _tell(_MARK, text="dagprof.step")


def pause() -> None:
    """Stop collecting, in all threads. Graphs are still followed as they are built."""
    if _is_heard():
        _tell(_PAUSE)


def resume() -> None:
    """Collect again, or for the first time under `dagprof --selected-regions`."""
    if _is_heard():
        _tell(_RESUME)
