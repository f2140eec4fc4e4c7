"""A finished run, read from its results directory or from an archive."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path

import pandas as pd

from entrospace.archive.container import open_archive
from entrospace.config.model import Config, Provenance
from entrospace.config.validation_errors import parse_model
from entrospace.errors import InputError, prefix_input_errors

ARCHIVED_RESULTS = "archived"


@dataclass(frozen=True)
class Run:
    """The published files below `root`, with the provenance that they record."""

    root: Traversable
    provenance: Provenance
    config: Config

    def list_tables(self, owner: str) -> set[str]:
        """List the CSV tables of the sweep or dataset `owner`, without their suffix."""
        names = (file.name for file in (self.root / "tables").iterdir())
        owned = (name for name in names if self.config.find_figure_owner(name) == owner)
        return {name.removesuffix(".csv") for name in owned if name.endswith(".csv")}

    def read_table(self, name: str) -> pd.DataFrame:
        """Read tables/NAME.csv as text. A table that the run lacks is empty."""
        if not (file := self.root / "tables" / f"{name}.csv").is_file():
            return pd.DataFrame()
        with file.open("rb") as stream:
            try:
                return pd.read_csv(stream, dtype=str, keep_default_na=False)
            except ValueError as error:
                raise InputError(f"{file}: {error}") from None


def read_run(root: Traversable) -> Run:
    if not (file := root / "provenance.json").is_file():
        raise InputError(f"{root}: expected an archive, or a directory with provenance.json")
    with prefix_input_errors(str(file)):
        try:
            values = json.loads(file.read_bytes())
        except ValueError as error:
            raise InputError(f"invalid JSON: {error}") from None
        provenance = parse_model(Provenance, values)
        return Run(root, provenance, parse_model(Config, provenance.config))


@contextmanager
def open_run(path: Path) -> Iterator[Run]:
    """Open a results directory, or the results in an archive without extracting them."""
    if path.is_file():
        with open_archive(path) as archive:
            yield read_run(zipfile.Path(archive, f"{ARCHIVED_RESULTS}/"))
    else:
        yield read_run(path)
