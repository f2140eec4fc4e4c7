import zlib
from collections.abc import Sequence

import numpy as np

from entrospace.cluster.clusters import find_clusters
from entrospace.config.settings import Method, Row, Seed
from entrospace.config.study import Score
from entrospace.sampling.design import attach_design
from entrospace.studies.calibration import BACKGROUNDS, Settings
from entrospace.subspaces.blocks import find_blocks
from entrospace.tables.columns import as_table

SCORES = {
    "any_found": Score("Share of tables with a discovery", yes_or_no=True, main=True),
}


def run(settings: Settings, seed: Seed, methods: Sequence[Method]) -> list[Row]:
    # The methods are rank-based, so a shared seed would correlate the backgrounds' type I errors.
    shape = (settings.rows, settings.variables)
    rng = np.random.default_rng([*seed, zlib.crc32(settings.background.encode()), *shape])
    table = as_table(BACKGROUNDS[settings.background](rng, shape))
    rejections = {"find_blocks": False, "find_clusters": False}
    if len(table.names) > 1:
        table = attach_design(table)
        rejections["find_blocks"] = bool(find_blocks(table, alpha=settings.alpha).blocks)
        rejections["find_clusters"] = bool(find_clusters(table, alpha=settings.alpha))
    return [
        {"method": method, "any_found": is_rejected} for method, is_rejected in rejections.items()
    ]
