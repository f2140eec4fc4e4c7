from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from entrospace.cluster.clusters import find_clusters
from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import Score
from entrospace.information.discretization import discretize, discretize_table
from entrospace.information.kernel import count_pairs
from entrospace.information.mce import mce_matrix, table_mce
from entrospace.studies.notes import EXPERIMENTS, Settings
from entrospace.studies.recovery.samples import derive_method_seed
from entrospace.subspaces.blocks import find_blocks
from entrospace.subspaces.ordering import order_variables
from entrospace.subspaces.threshold import estimate_mce_null, find_low_mce_blocks
from entrospace.synthetic.subspaces import Dataset, subspace_clusters
from entrospace.tables.columns import as_table

# The worked example of Guo, Gahegan, Peuquet and MacEachren, as Carr's notes give it.
PAPER_TABLE = [
    [0, 1, 3, 0, 0, 0],
    [1, 9, 1, 0, 1, 2],
    [7, 14, 3, 7, 6, 0],
    [7, 6, 13, 19, 12, 5],
    [0, 4, 14, 5, 1, 1],
    [1, 2, 3, 2, 0, 0],
]
SCORES = {
    "within_first": Score("within V3-V5", main=True),
    "within_second": Score("within V8-V12", main=True),
    "noise_with_noise": Score("noise with noise", main=True),
    "across_blocks": Score("across blocks", main=True),
    "block_with_noise": Score("block with noise", main=True),
    "exact": Score("Exact recovery", yes_or_no=True),
    "exact_by_threshold": Score("Exact recovery by the MCE threshold", yes_or_no=True),
    "contiguous_svd": Score("SVD order keeps both blocks in one piece", yes_or_no=True),
    "sorting_gap": Score("Lead of the weakest planted variable over the noise, in SVD order"),
    "paper_table_mce": Score("MCE of the paper's table"),
}
# Two variables of the first planted cluster.
PAIR = ("V3", "V4")
MEMBER_COLUMN = "in a cluster found"


@dataclass(frozen=True, eq=False)
class Example:
    """The output of each step of the method on one dataset.

    `rows` has the values and classes of `PAIR`, and `MEMBER_COLUMN` for the rows of its cluster.
    """

    matrix: pd.DataFrame
    blocks: list[list[str]]
    rows: pd.DataFrame


def run(settings: Settings, seed: Seed, methods: Sequence[Method]) -> list[Row]:
    position, classing = EXPERIMENTS[settings.experiment]
    dataset = subspace_clusters(position=position, random_state=seed)
    matrix = mce_matrix(dataset.values, classing=classing).to_numpy()
    first, second = (np.isin(dataset.names, planted.variables) for planted in dataset.truth)
    noise = ~(first | second)

    def compute_mean_mce(rows: np.ndarray, columns: np.ndarray) -> float:
        return float(matrix[np.outer(rows, columns) & ~np.eye(len(matrix), dtype=bool)].mean())

    blocks = {block.variables for block in find_blocks(dataset.values, classing=classing).blocks}
    order = order_variables(matrix, method="svd")
    positions = [[order.index(name) for name in planted.variables] for planted in dataset.truth]
    keys = np.abs(np.linalg.svd(matrix)[0][:, 0])
    row = {
        "within_first": compute_mean_mce(first, first),
        "within_second": compute_mean_mce(second, second),
        "across_blocks": compute_mean_mce(first, second),
        "block_with_noise": compute_mean_mce(~noise, noise),
        "noise_with_noise": compute_mean_mce(noise, noise),
        "exact": set(map(frozenset, blocks)) == {frozenset(t.variables) for t in dataset.truth},
        "exact_by_threshold": sorted(_find_threshold_blocks(dataset, classing, seed))
        == sorted(list(planted.variables) for planted in dataset.truth),
        "paper_table_mce": table_mce(PAPER_TABLE),
        "contiguous_svd": all(np.ptp(block) == len(block) - 1 for block in positions),
        "sorting_gap": 1 - keys[~noise].max() / keys[noise].min(),
    }
    return [row]


def build_example(settings: Settings, seed: Seed, methods: Sequence[Method]) -> Example:
    """Run the steps of the method on one dataset."""
    position, classing = EXPERIMENTS[settings.experiment]
    dataset = subspace_clusters(position=position, random_state=seed)
    data = pd.DataFrame(dataset.values, columns=dataset.names)
    in_cluster = np.zeros(len(data), bool)
    for cluster in find_clusters(data):
        in_cluster[cluster.rows] |= set(PAIR) <= set(cluster.variables)
    classes = {f"class of {name}": discretize(data[name], method=classing) + 1 for name in PAIR}
    return Example(
        mce_matrix(data, classing=classing),
        _find_threshold_blocks(dataset, classing, seed),
        data[list(PAIR)].round(3).assign(**classes, **{MEMBER_COLUMN: in_cluster}),
    )


def _find_threshold_blocks(dataset: Dataset, classing: str, seed: Seed) -> list[list[str]]:
    """Find the blocks of low MCE, at a permutation threshold with a false-alarm rate of 5%."""
    bins = discretize_table(as_table(dataset.values), classing)
    null = estimate_mce_null(bins, 0.05, derive_method_seed(seed))
    parts = find_low_mce_blocks(count_pairs(bins).matrix, bins, null)
    return [[dataset.names[j] for j in part] for part in parts]
