"""Settings of the test processes."""

import gc


def pytest_configure():
    # Imports and compilation create millions of objects, which each full collection traverses.
    gc.set_threshold(100_000)
