"""Size limits of a config, checked by arithmetic before anything is expanded."""

import math
from collections.abc import Sequence

from entrospace.config.sweeps import Sweep, get_axis_method
from entrospace.errors import InputError, prefix_input_errors

MAX_CELLS_PER_SWEEP = 20_000
MAX_BEST_OF_COMBINATIONS = 10_000
# These hold for all the sweeps of a config together.
MAX_CELLS = 100_000
MAX_DATASETS = 10_000_000
MAX_METHOD_RUNS = 100_000_000
MAX_METHOD_SETTINGS = 100_000
MAX_BATCHES = 200_000


def check_sweep_sizes(sweeps: Sequence[Sweep]) -> None:
    """Raise an InputError that names the first sweep with which a limit is exceeded."""
    total_cells = total_datasets = total_settings = total_runs = 0
    for sweep in sweeps:
        with prefix_input_errors(f"sweep {sweep.name!r}"):
            axes = sweep.get_data_axes()
            point_count = math.prod(map(len, (axes | sweep.vary).values()))
            _check_limit("vary", point_count, "cells", MAX_CELLS_PER_SWEEP)
            dataset_count = math.prod(map(len, axes.values())) * sweep.replicates
            setting_count = _count_method_settings(sweep)
            total_cells += point_count
            total_datasets += dataset_count
            total_settings += setting_count
            total_runs += dataset_count * setting_count
            _check_limit("vary", total_cells, "cells in the config", MAX_CELLS)
            _check_limit("replicates", total_datasets, "datasets in the config", MAX_DATASETS)
            _check_limit("methods", total_settings, "settings in the config", MAX_METHOD_SETTINGS)
            _check_limit("methods", total_runs, "method runs in the config", MAX_METHOD_RUNS)


def _count_method_settings(sweep: Sweep) -> int:
    """Count the combinations of each method's axes and `best_of`, summed over the methods."""
    total = 0
    for method in sweep.methods or ():
        grid_size = math.prod(map(len, method.best_of.values()))
        key = f"method {method.name!r}: best_of"
        _check_limit(key, grid_size, "combinations", MAX_BEST_OF_COMBINATIONS)
        axes = [
            values for axis, values in sweep.vary.items() if get_axis_method(axis) == method.name
        ]
        total += grid_size * math.prod(map(len, axes))
    return total


def _check_limit(key: str, count: int, unit: str, limit: int) -> None:
    if count > limit:
        count_text = f"{count:,}" if count < 10**18 else "over 10^18"
        raise InputError(f"{key}: {count_text} {unit} are more than the limit of {limit:,}")
