"""Two staggered diagonal clusters that neither margin shows, after section 7 of Carr's notes."""

from collections.abc import Sequence

import numpy as np

from entrospace.arrays import Floats, Mask

# Rotating by this many degrees aligns the bands with the second axis.
REVEALING_ANGLE = 45.0


def generate_staggered_bands(
    rows: int, width: float, random_state: int | Sequence[int]
) -> tuple[Floats, Mask]:
    """Draw points of the centred unit square, and whether each lies in the upper band.

    The second variable is the first plus a half, and noise, wrapped around. Both are uniform.
    """
    rng = np.random.default_rng(random_state)
    x = rng.random(rows)
    y = (x + 0.5 + rng.normal(0, width, rows)) % 1
    return np.column_stack([x, y]) - 0.5, y > x
