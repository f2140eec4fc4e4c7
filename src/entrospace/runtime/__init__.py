"""JIT compilation, thread pools and BLAS thread limits."""
