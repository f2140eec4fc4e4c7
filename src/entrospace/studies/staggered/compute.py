from collections.abc import Sequence

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from entrospace.cluster.density_curve import split_at_dips
from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import Score
from entrospace.information.mce import mce_matrix
from entrospace.studies.staggered import Settings
from entrospace.subspaces.rotation import (
    estimate_negentropy,
    find_minimum_entropy_angle,
    rotate_points,
)
from entrospace.synthetic.staggered import REVEALING_ANGLE, generate_staggered_bands

_MAX_EXAMPLE_ROWS = 1000
SCORES = {
    "negentropy": Score("Negentropy of the first margin"),
    "two_modes": Score("First margin has two modes", yes_or_no=True, main=True),
    "mce": Score("MCE of the pair", main=True),
    "adjusted_rand": Score("Adjusted Rand from the first margin", within=(-1, 1), main=True),
    "searched_rand": Score("Adjusted Rand at the searched angle", within=(-1, 1)),
    "angle_error": Score("Error of the searched angle, degrees", main=True),
}


def run(settings: Settings, seed: Seed, methods: Sequence[Method]) -> list[Row]:
    points, upper = generate_staggered_bands(settings.rows, settings.width, seed)
    points = rotate_points(points, settings.angle)
    estimated_angle = find_minimum_entropy_angle(points)
    modes = split_at_dips(points[:, 0])
    row = {
        "negentropy": estimate_negentropy(points[:, 0]),
        "two_modes": modes.max() == 1,
        "mce": mce_matrix(points).iloc[0, 1],
        "adjusted_rand": adjusted_rand_score(upper, modes),
        "searched_rand": adjusted_rand_score(
            upper, split_at_dips(rotate_points(points, estimated_angle)[:, 0])
        ),
        "angle_error": abs((settings.angle + estimated_angle - REVEALING_ANGLE + 90) % 180 - 90),
    }
    return [row]


def build_example(settings: Settings, seed: Seed, methods: Sequence[Method]) -> pd.DataFrame:
    points, upper = generate_staggered_bands(settings.rows, settings.width, seed)
    example = pd.DataFrame(rotate_points(points, settings.angle).round(4), columns=["x", "y"])
    return example.assign(band=upper.astype(int)).head(_MAX_EXAMPLE_ROWS)
