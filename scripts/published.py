"""The published summary: compare a run with it, or renew it and the README from a run.

Usage: python scripts/published.py {verify,renew} [RESULTS [PUBLISHED]]
"""

import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from entrospace.execution.publishing import list_manifests
from entrospace.reporting.output_directory import list_altered_files, read_manifest

# Means are published to five digits, and other processors round differently.
TOLERANCE = 0.001
# HDBSCAN, the clusterer named density, breaks ties by a sort whose order depends on the processor.
DENSITY_TOLERANCE = 0.05
_MAX_PRINTED = 20
_README_TABLE = re.compile(r"(?<=<!-- findings -->\n).*?(?=<!-- /findings -->)", re.DOTALL)


def summarize_results(results: Path) -> dict[str, pd.DataFrame]:
    """Return the verdicts and each sweep's means by cell and method, keyed by file name."""
    if not (manifests := list_manifests(results)):
        raise SystemExit(f"There is no run in {results}; `make study` makes one.")
    findings = _read_text_table(results / "tables/findings.csv")
    tables = {"findings.csv": findings.set_index(["sweep", "question"])[["verdict"]]}
    for name in dict(read_manifest(manifests[0])):
        if name.endswith("_summary.csv") and (results / name).exists():
            summary = _read_text_table(results / name)
            keys = list(summary.loc[:, "cell":"score"])
            # A boundary that no cluster size reaches has no mean.
            values = summary.set_index(keys)["mean"].replace("", "nan").astype(float)
            means = values.unstack(sort=True)
            # Axes name a cell better than its digest does.
            tables[Path(name).name] = means.droplevel(0) if len(keys) > 2 else means
    return tables


def iter_differences(results: Path, published: Path) -> Iterator[str]:
    run = summarize_results(results)
    for name in list_altered_files(results, list_manifests(results)[0]):
        yield f"{name} is not as the run wrote it"
    names = {path.name for path in published.glob("*.csv")}
    yield from (f"{name} is published, but not in the run" for name in sorted(names - run.keys()))
    yield from (f"{name} is in the run, but not published" for name in sorted(run.keys() - names))
    for name in sorted(names & run.keys()):
        keys, stored = list(run[name].index.names), _read_text_table(published / name)
        if not set(keys) <= set(stored):
            yield f"{name} has other axes than the published one"
            continue
        expected, actual = _stack_values(stored.set_index(keys)), _stack_values(run[name])
        for key in sorted(expected.keys() | actual.keys()):
            old, new = expected.get(key, "nothing"), actual.get(key, "nothing")
            if not _is_close(old, new, DENSITY_TOLERANCE if "density" in key else TOLERANCE):
                cell = ", ".join(f"{k}={v}" for k, v in zip(keys, key, strict=False) if v)
                yield f"{name}: {key[-1]} at {cell} is {new}; published: {old}"


def renew_summary(results: Path, published: Path, readme: Path) -> None:
    """The README keeps the claims and figures that it has, with this run's numbers.

    No file is deleted: `iter_differences` names the table of a sweep that the study no longer has.
    """
    run = summarize_results(results)
    published.mkdir(exist_ok=True)
    for name, table in run.items():
        table.sort_index().to_csv(published / name, float_format="%.5g")
    text = readme.read_text(encoding="utf-8")
    findings = (
        _read_text_table(results / "tables/findings.csv")
        .drop_duplicates("claim")
        .set_index("claim")
    )
    head, rule, *rows = _README_TABLE.findall(text)[0].splitlines()
    selected = findings.loc[
        [row.split(" | ")[0].removeprefix("| ").replace(r"\|", "|") for row in rows]
    ]
    cells = (
        selected[["verdict", "evidence"]].reset_index().map(lambda cell: cell.replace("|", r"\|"))
    )
    rows = [f"| {' | '.join(row)} |" for row in cells.to_numpy()]
    renewed = "\n".join([head, rule, *rows, ""])
    readme.write_text(_README_TABLE.sub(lambda _: renewed, text), encoding="utf-8")
    for figure in re.findall(r"\(docs/figures/([\w-]+\.png)\)", text):
        shutil.copyfile(results / "figures" / figure, readme.parent / "docs/figures" / figure)


def _read_text_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def _stack_values(table: pd.DataFrame) -> dict[Any, Any]:
    return table.replace("", np.nan).stack().dropna().to_dict()


def _is_close(old: str, new: str | float, tolerance: float) -> bool:
    if isinstance(new, str) or old == "nothing":
        return old == new
    return abs(new - float(old)) <= tolerance * max(1, abs(float(old)))


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["verify", "renew"])
    parser.add_argument("results", nargs="?", type=Path, default=Path("results"))
    parser.add_argument("published", nargs="?", type=Path, default=Path("results/published"))
    arguments = parser.parse_args()
    if arguments.action == "renew":
        renew_summary(arguments.results, arguments.published, Path("README.md"))
    if differences := list(iter_differences(arguments.results, arguments.published)):
        return "\n".join(
            [
                *differences[:_MAX_PRINTED],
                f"{len(differences)} difference(s) from the published run.",
            ]
        )
    print("Every verdict is as published, and every mean is within its tolerance.")
    return None


if __name__ == "__main__":
    sys.exit(main())
