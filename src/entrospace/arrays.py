"""Array type aliases."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

type Seed = int | np.random.RandomState | np.random.Generator | None
