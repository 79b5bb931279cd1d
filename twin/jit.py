"""numba compilation with a cache that is never stale and works in a read-only install."""

import functools
import hashlib
import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
import platformdirs
from numba.core import event

_ROOT = Path(__file__).resolve().parent.parent
_CONFIG: Any = numba.config  # its settings are made at import, where a type checker cannot see them
_CACHE = Path(_CONFIG.CACHE_DIR or platformdirs.user_cache_path("indoortwin"))
# No "nnan" or "ninf": NaN marks a missing value throughout.
_FASTMATH = {"nsz", "arcp", "contract", "reassoc", "afn"}


@functools.cache
def _source_digest(module_name: str) -> str:
    """Covers the module and every module that it takes kernels or record types from."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    used = {
        value.__module__
        for value in list(vars(module).values())
        if not isinstance(value, ModuleType) and (hasattr(value, "py_func") or hasattr(value, "_fields"))
    }
    for name in sorted(used - {module_name}):
        if Path(str(sys.modules[name].__file__)).is_relative_to(_ROOT):
            digest.update(_source_digest(name).encode())
    return digest.hexdigest()[:16]


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    # numba notices edits to a kernel's own file only, so the folder's name carries the rest.
    previous, _CONFIG.CACHE_DIR = (
        _CONFIG.CACHE_DIR,
        str(_CACHE / _source_digest(function.__module__)),
    )
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # nowhere to write
        return cast(Function, numba.njit(**options)(function))
    finally:
        _CONFIG.CACHE_DIR = previous


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with exact floating-point order."""
    return _compile(function)


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with reordered sums, so that loops vectorise."""
    return _compile(function, fastmath=_FASTMATH)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile without reference counts, which can cost more than the work. It cannot make or return arrays."""
    return _compile(function, _nrt=False, fastmath=_FASTMATH)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For helpers in hot loops: the body is compiled into each caller, with the caller's options."""
    return _compile(function, inline="always")


_compiling = event.TimingListener()
event.register("numba:compiler_lock", _compiling)


def working_time_s() -> float:
    """A clock that stands still while kernels compile or load, so that a first run's timings are fair."""
    return time.perf_counter() - (_compiling.duration if _compiling.done else 0.0)


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            logging.getLogger(__name__).info("Compiling numerical kernels. This happens once.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
