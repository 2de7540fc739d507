"""Numba's compiler, less the work that no kernel needs. Importing this imports Numba."""

import gc
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from types import FunctionType
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys
from numba.extending import register_jitable

from priory.runtime import references
from priory.runtime.background import announce
from priory.runtime.kernel import by_reference

_OF_HELPERS = {"no_cfunc_wrapper": True, "forceinline": False}  # Else they are the caller's.
_files_below: dict[object, set[str]] = {by_reference: {references.__file__}}
_compiled_helpers: dict[object, Any] = {}

with global_compiler_lock:
    rtsys.initialize(cpu_target.target_context)  # All of the compiler that loaded code needs.


def dispatcher_of(source: Any, options: dict[str, Any]) -> Any:
    """Numba's function for a kernel. It compiles when it is first called."""
    _name_by_helpers(source, _register_helpers(source, options))
    return numba.njit(nogil=True, pipeline_class=_KernelCompiler, **options)(source)


class Address(numba.types.WrapperAddressProtocol):
    """A kernel that gives a flag, as an argument. It need not be ready until the caller is."""

    def __init__(self, types: tuple[Any, ...], when_ready: Callable[[], Any]) -> None:
        import_module("numba.experimental.function_type")  # It says how to pass one.
        self._types, self._when_ready = types, when_ready

    def signature(self) -> Any:
        """What it takes and gives."""
        return numba.boolean(*self._types)

    def __wrapper_address__(self) -> Any:
        compiled = self._when_ready()
        if self._types not in compiled.overloads:
            compiled.compile(self._types)
        return numba.types.CompileResultWAP(compiled.overloads[self._types]).__wrapper_address__()


def _register_helpers(function: Any, options: dict[str, Any]) -> set[str]:
    """Let Numba call whatever a function calls. Gives the files that those helpers are in."""
    files = set()
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if isinstance(helper, FunctionType) and helper.__module__.startswith("priory."):
            if helper not in _files_below:
                own = options | _OF_HELPERS | getattr(helper, "options", {})
                register_jitable(pipeline_class=_HelperCompiler, **own)(helper)
                _files_below[helper] = _register_helpers(helper, options)
            files |= {helper.__code__.co_filename, *_files_below[helper]}
    return files


def _name_by_helpers(source: Any, files: set[str]) -> None:
    """Numba's disk cache watches only a kernel's own file, so the others go into its name."""
    checksum = 0
    for file in sorted(files - {source.__code__.co_filename}):
        with suppress(OSError), open(file, "rb") as text:
            checksum = zlib.crc32(text.read(), checksum)
    if checksum:
        source.__qualname__ = f"{source.__name__}_{checksum:08x}"


@contextmanager
def _without_unrolling() -> Iterator[None]:
    """Numba has no option for this. Its lock is held, so nothing else is being compiled."""
    usual = llvm.create_pipeline_tuning_options

    def options(*arguments: Any, **keywords: Any) -> Any:
        tuning = usual(*arguments, **keywords)
        tuning.loop_interleaving = tuning.loop_unrolling = False
        return tuning

    llvm.create_pipeline_tuning_options = options
    try:
        yield
    finally:
        llvm.create_pipeline_tuning_options = usual


class _KernelCompiler(Compiler):
    def compile_extra(self, source: Any) -> Any:
        """Compile with the cycle collector paused, which would take a tenth of the time."""
        announce()
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            with _without_unrolling() if hasattr(source, "has_short_loops") else nullcontext():
                return super().compile_extra(source)
        finally:
            if was_collecting:
                gc.enable()


class _HelperCompiler(Compiler):
    def compile_extra(self, source: Any) -> Any:
        """Numba asks again for each kind of caller, though the options here are the same."""
        state = self.state
        key = source, state.args, state.flags.nrt
        if key not in _compiled_helpers:
            kind = _LinkedOnly if state.flags.forceinline else _OptimisedOnce
            state.library = kind(state.targetctx.codegen(), source.__qualname__)
            _compiled_helpers[key] = super().compile_extra(source)
        return _compiled_helpers[key]._replace(metadata={})


class _LinkedOnly(JITCodeLibrary):
    """Numba would make a helper's machine code, and again inside each caller."""

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps a copy, which callers get.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # No code is made for these.
        super()._finalize_specific()


class _OptimisedOnce(_LinkedOnly):
    """Optimised only with its kernel. An inlined helper is not, as its loops would run slower."""

    def _optimize_final_module(self) -> None:
        pass
