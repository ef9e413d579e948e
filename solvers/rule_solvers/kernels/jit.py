"""How the kernels are compiled: without the GIL, and cached wherever the user can write."""

import hashlib
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.caching import IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.datamodel.models import TupleModel
from numba.extending import register_model

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels never allocate. Turning off reference counting makes them faster to run and to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CALLS_INTO = {"tradeoff": "cover"}


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Numba runs whatever its cache holds. Here a damaged file is a miss, and is written anew."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # A rebuilt index may name a file that still holds the code for other argument types.
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_intact(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        content = io.BytesIO()
        yield content
        # A full disk costs only the next run's time. Pickle ignores the checksum after its end.
        with suppress(OSError), super()._open_for_write(path) as file:
            file.write(content.getvalue() + hashlib.sha256(content.getvalue()).digest())


def _is_intact(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


class _HelperCode(JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise each helper and make machine code of it, only to do both again in the
    kernel that calls it. This keeps just the helper's plain code, for that kernel to take in."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _HelperCode(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class _WholeTuple(TupleModel):  # type: ignore[misc]
    """A workspace as one argument. Numba would take it apart into hundreds, at every call."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


@register_model(types.NamedTuple)  # type: ignore[untyped-decorator]
def _tuple_model(manager: Any, kind: Any) -> Any:
    is_ours = kind.instance_class.__module__.startswith("rule_solvers.")
    return (_WholeTuple if is_ours else TupleModel)(manager, kind)


def is_disabled() -> bool:
    """Whether NUMBA_DISABLE_JIT is set. The searches use machine instructions, and cannot run."""
    return bool(numba.config.DISABLE_JIT)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls."""
    if is_disabled():
        return function
    default = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder(function.__module__.split(".")[:2][-1]))
    try:
        dispatcher = numba.njit(function, cache=True, **_OPTIONS)
        dispatcher._cache._cache_file.__class__ = _CheckedFiles
        return cast(_Function, dispatcher)
    except RuntimeError:
        # No folder is writable, so each process compiles for itself.
        return cast(_Function, numba.njit(function, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = default


def inlined(function: _Function) -> _Function:
    """For a large helper with one caller: LLVM then works through it, and its own helpers, once."""
    return cast(_Function, numba.njit(function, inline="always", **_OPTIONS))


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call."""
    if is_disabled():
        return function
    dispatcher = numba.njit(
        function, no_cpython_wrapper=True, pipeline_class=_HelperCompiler, **_OPTIONS
    )
    resolve = dispatcher.get_call_template
    # Numba would compile it anew for each constant and each width of integer that it is given.
    dispatcher.get_call_template = lambda kinds, named: resolve([*map(_plain, kinds)], named)
    return cast(_Function, dispatcher)


def _plain(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


@cache
def cache_folder(package: str) -> Path:
    """A folder for each state of the sources: Numba misses changes in the files of helpers."""
    digest = hashlib.sha256(numba.__version__.encode())
    folders = ("kernels", package, _CALLS_INTO.get(package, package))
    for path in sorted(
        {x for name in folders for x in Path(__file__).parents[1].glob(f"{name}/*.py")}
    ):
        source = path.read_bytes()
        if b"numba" in source or b"rule_solvers.kernels.jit" in source:
            digest.update(source)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    root = os.environ.get("NUMBA_CACHE_DIR") or Path(home) / "extract-rules" / "kernels"
    return Path(root) / digest.hexdigest()[:16]
