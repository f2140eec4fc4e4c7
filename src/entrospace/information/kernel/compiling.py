"""The numba decorators of the counting kernel."""

from pathlib import Path

from numba import njit

from entrospace.runtime.jit import jit

# The callers allocate everything. Counting references to arrays would double the cost of a pair.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

compiled = jit(calls=sorted(Path(__file__).parent.glob("*.py")), **_OPTIONS)
"""For a function that Python calls."""

inner = njit(no_cpython_wrapper=True, **_OPTIONS)
"""For one that only compiled code calls, and which is cached as part of its callers."""

inlined = njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
"""The same, without the cost of a call."""

expanded = njit(inline="always", no_cpython_wrapper=True, **_OPTIONS)
"""For one that is copied into its callers, so that LLVM optimizes its callees once less."""
