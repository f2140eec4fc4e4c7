import re

from entrospace.config.model import Config
from entrospace.studies.recovery.inspection import inspect_cell


def test_inspect_cell_breaks_variable_ties_by_rows():
    cluster = {"variables": [1, 2, 3], "rows": 120, "centre": 5}
    sweep = {"name": "s", "methods": ["kmeans"]}
    sweep["fixed"] = {"rows": 600, "variables": 4, "clusters": [cluster]}
    config = Config.parse({"seed": 0, "results": "unused", "sweeps": [sweep]})
    text = inspect_cell(config, config.sweeps[0].expand_cells()[0].name, 0)[0]
    assert re.findall(r"missed (\d+) rows", text) == ["0"]
