"""JIT compilation with numba, and its on-disk cache."""

import os
import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(*, calls: Sequence[Path] = (), **options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached and free of the GIL.

    The cache sees only edits to a function's own file. If it calls compiled code in others, list
    them in `calls`: their checksum becomes part of the name under which it is cached.
    """
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in calls))

    def compile_function(function: Function) -> Function:
        if calls:
            function.__qualname__ += f"_{checksum:08x}"
        compiled = numba.njit(nogil=True, **{"no_cfunc_wrapper": True, **options})(function)
        if not numba.config.DISABLE_JIT:
            _enable_cache(compiled)
        return compiled  # type: ignore[no-any-return]

    return compile_function


def _enable_cache(compiled: Any) -> None:
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the package's directory nor the user's home can be written to.
        directory = Path(tempfile.gettempdir(), f"entrospace-{os.getuid()}")
        directory.mkdir(mode=0o700, exist_ok=True)
        # The cache holds pickles, so it is only safe in a directory that no other user can write.
        if directory.lstat().st_uid == os.getuid() and not directory.lstat().st_mode & 0o077:
            numba.config.CACHE_DIR = str(directory)
            compiled.enable_caching()
