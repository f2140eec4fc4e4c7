"""One replicate's table with its truth: planted, read from a file, or from a user's generator."""

import copy
import json
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pandas as pd

from entrospace.config.settings import Seed
from entrospace.errors import prefix_input_errors
from entrospace.execution.batches import Batch
from entrospace.execution.labelled_data import derive_seed, load_labelled_table, run_generator
from entrospace.execution.methods.runner import open_runner
from entrospace.execution.methods.structure import Matrix, Structure, Subspace, read_structure
from entrospace.studies.recovery.settings import Settings
from entrospace.synthetic.backgrounds import Shape
from entrospace.synthetic.subspaces import Dataset, DrawnBackground, draw_background

_MAX_CACHED_BYTES = 1 << 27


@dataclass(frozen=True, eq=False)
class Sample:
    """Planted values are an array. `loaded` has the digests of a generator's source files."""

    values: Matrix | pd.DataFrame
    truth: Structure
    loaded: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        if isinstance(self.values, pd.DataFrame):
            return list(self.values.columns)
        return Dataset(self.values, ()).names

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, columns=self.names)


def derive_method_seed(seed: Seed) -> int:
    """Derive a seed for the methods that is independent of the data's."""
    return derive_seed(seed, 1)


def draw_sample(batch: Batch, seed: Seed) -> Sample:
    if batch.data is None:
        settings = _parse_settings(json.dumps(batch.settings))
        return convert_dataset(settings.generate_dataset(seed, _copy_background))
    if batch.data.call:
        return _generate_sample(batch.data.call, batch, seed)
    table, truth, _ = load_labelled_table(batch.data)
    rng = np.random.default_rng(seed)
    rows, columns = map(rng.permutation, table.shape)
    return Sample(table.iloc[rows, columns].reset_index(drop=True), truth.reorder_rows(rows))


def convert_dataset(dataset: Dataset) -> Sample:
    subspaces = [Subspace(list(c.variables), c.rows, c.partner) for c in dataset.truth]
    return Sample(dataset.values, Structure(subspaces, has_rows=True))


@lru_cache(maxsize=1)
def _parse_settings(text: str) -> Settings:
    return Settings.model_validate_json(text)


def _copy_background(
    name: str, correlation: float | None, shape: Shape, seed: Seed
) -> DrawnBackground:
    """Draw a background or, since the cells of a sweep share their seeds, copy an earlier one."""
    cached = _get_background_cache(name, correlation, shape)
    if seed not in cached:
        drawn = draw_background(name, correlation, shape, seed)
        # Cells cycle through the seeds, so any eviction would drop each entry before its reuse.
        if (len(cached) + 1) * drawn.values.nbytes > _MAX_CACHED_BYTES:
            return drawn
        cached[seed] = drawn
    return copy.deepcopy(cached[seed])


@lru_cache(maxsize=1)
def _get_background_cache(*_settings: object) -> dict[Seed, DrawnBackground]:
    return {}


def _generate_sample(call: str, batch: Batch, seed: Seed) -> Sample:
    with open_runner() as runner:
        table, truth = run_generator(call, batch.settings, seed, runner)
    with prefix_input_errors(f"the generator {call}: its truth"):
        structure = read_structure(truth, list(table.columns), len(table), truth=True)
    return Sample(table, structure, runner.loaded)
