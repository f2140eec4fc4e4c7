"""The power and the level of `table_gigr`, beside the baselines of the `dependence` study."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from hyppo.tools import SIMULATIONS
from numpy.random import Generator
from scipy.stats import special_ortho_group

from entrospace import table_gigr
from entrospace.runtime.blas import limit_blas_threads
from entrospace.studies.dependence import Settings
from entrospace.studies.dependence.methods import METHODS, Sample
from entrospace.synthetic.relations import RELATIONS, add_irrelevant_columns

SETTINGS = Settings(shuffles=99)
WEAK = ("slope", "sum", "bowl", "wave", "funnel", "checkerboard")
# Written after the test's design was final. Each is a function of the columns u and v, and noise e.
HELD_OUT: dict[str, Callable[[Any, Any, Any], Any]] = {
    "cubic": lambda u, v, e: 0.3 * (u**3 - 2 * u) + e,
    "threshold": lambda u, v, e: 1.3 * (u > 0.7) + e,
    "binary": lambda u, v, e: 0.6 * u + e > 0,
    "count": lambda u, v, e: np.floor(np.exp(0.4 * u**2 + 0.7 * e)),
    "two arms": lambda u, v, e: np.sign(e) * np.exp(0.4 * u) + 0.5 * e,
    "sawtooth": lambda u, v, e: 2 * (u % 2) + e,
    "ratio": lambda u, v, e: u / (0.5 + (v + 1.5) ** 2) + e,
    "maximum": lambda u, v, e: np.maximum(np.abs(u), np.abs(v)) + 0.6 * e,
}
MARGINS: dict[str, Callable[[Generator, tuple[int, int]], Any]] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: (rng.gamma(4, size=shape) - 4) / 2,
}
INDEPENDENT: dict[str, Callable[[Generator, int], Any]] = {
    "skewed": lambda rng, rows: rng.lognormal(0, 2, (2, rows, 2)),
    "tied": lambda rng, rows: rng.poisson(0.5, (2, rows, 2)),
    "shared missingness": lambda rng, rows: np.where(
        rng.random((rows, 3)) < 0.6 * rng.random((rows, 1)), np.nan, rng.normal(size=(2, rows, 3))
    ),
}


def generate_pairs(rng: Generator) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield the suite, the name, x and y of one table of each relation."""

    def add_rotated(suite: str, name: str, x: Any, y: Any) -> Iterator[tuple[str, str, Any, Any]]:
        yield suite, name, x, y
        yield f"{suite}, rotated", name, x @ special_ortho_group.rvs(x.shape[1], 1, rng), y

    for name in WEAK:
        for count in (4, 16):
            x, y = RELATIONS[name](rng, 80, 0.6)
            x = add_irrelevant_columns(x, count, rng).to_numpy()
            yield from add_rotated("weak", f"{name} + {count}", x, y)
    for name, link in HELD_OUT.items():
        for margin, generate_columns in MARGINS.items():
            x = generate_columns(rng, (120, 7))
            y = link(x[:, 0], x[:, 1], rng.normal(size=len(x)))
            yield from add_rotated("held out", f"{name}, {margin}", x, y)
    for dimensions in (1, 5):
        for name, simulate in SIMULATIONS.items():
            if name != "multimodal_independence":
                noise = {} if name == "multiplicative_noise" else {"noise": True}
                x, y = simulate(100, dimensions, **noise)
                yield f"hyppo, {dimensions}-d", name, x, y


def estimate_power(table_count: int, seed: int) -> pd.DataFrame:
    """Estimate each method's power, by suite and relation."""
    np.random.seed(seed)  # noqa: NPY002  hyppo draws from the global generator.
    rng = np.random.default_rng(seed)
    rows = [
        {"suite": suite, "relation": name}
        | {
            method: score(SETTINGS, Sample(x), Sample(y), rng)["detected"]
            for method, score in METHODS.items()
        }
        for _ in range(table_count)
        for suite, name, x, y in generate_pairs(rng)
    ]
    return pd.DataFrame(rows).groupby(["suite", "relation"], sort=False).mean()


def estimate_level(table_count: int, seed: int) -> pd.Series:
    """Estimate the rejection rate on independent tables, by kind and row count."""
    rng = np.random.default_rng(seed)
    rates = {
        (name, rows): np.mean(
            [
                table_gigr(*generate(rng, rows), shuffles=19, random_state=i).p_value <= 0.05
                for i in range(table_count)
            ]
        )
        for name, generate in INDEPENDENT.items()
        for rows in (100, 600)
    }
    return pd.Series(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=40, help="for each relation")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with limit_blas_threads():
        power = estimate_power(options.tables, options.seed)
        print(f"Power at level {SETTINGS.alpha}", power.sort_index().round(2).to_string(), sep="\n")
        print("\nMean power", power.groupby("suite").mean().round(3).to_string(), sep="\n")
        print(f"\nRejection rate of {10 * options.tables} independent tables", flush=True)
        print(estimate_level(10 * options.tables, options.seed).to_string())


if __name__ == "__main__":
    main()
