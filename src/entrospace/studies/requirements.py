"""The design that each question requires of a sweep. They are checked in the order given."""

from collections.abc import Sequence
from typing import Any

from entrospace.config.questions import Requirement, require_axis, require_cell, require_method
from entrospace.information.discretization import compute_bin_count
from entrospace.studies.calibration import RELATED_COLUMNS
from entrospace.studies.dependence import QUADRATIC
from entrospace.studies.kmeans import ALTERNATIVES, SELECTORS, SEPARATED, SINGLE_STARTS
from entrospace.studies.recovery.visibility import MAX_SLIDE
from entrospace.synthetic.backgrounds import INDEPENDENT
from entrospace.synthetic.dependent_rows import DEPENDENT_ROWS


def _compute_position_range(cells: Sequence[Any]) -> float:
    positions = [float(cell.position) for cell in cells]
    return max(positions) - min(positions)


def _has_default_and_finer_bin_count(cells: Sequence[Any]) -> bool:
    defaults = [compute_bin_count(cells[0].rows, name) for name in ("nested_means", "equal_count")]
    counts = [cell.n_classes or min(defaults) for cell in cells]
    # Nested means rounds a count down to a power of two.
    has_default = any(n in defaults or defaults[0] <= n < 2 * defaults[0] for n in counts)
    return has_default and max(counts) > min(defaults)


def _require_relation(*names: str) -> Requirement:
    return require_cell(f"relation {' or '.join(names)}", lambda cell: cell.relation in names)


_PLANTED = Requirement("planted clusters, so no data", lambda sweep, _: sweep.data is None)
SYNTHETIC = Requirement("the study's own data, so no data", lambda sweep, _: sweep.data is None)
_MCE = (_PLANTED, require_method("mce_threshold", "mce"))
_G_TEST = (_PLANTED, require_method("mce"))
_BLOCK_METHOD = require_method("block_kmeans", "block_mixture")
_RECOVERY = {
    **dict.fromkeys(("subspaces", "orders", "classing"), _MCE),
    **dict.fromkeys(("rotation", "turned_whole"), (*_MCE, require_axis("rotation"))),
    "density": (*_MCE, require_axis("density")),
    "centre": (
        *_MCE,
        Requirement(
            f"values of position that span more than {MAX_SLIDE}",
            lambda _, cells: _compute_position_range(cells) > MAX_SLIDE,
        ),
    ),
    "splitting": (
        *_MCE,
        Requirement(
            f"values of position that differ, and span at most {MAX_SLIDE}",
            lambda _, cells: 0 < _compute_position_range(cells) <= MAX_SLIDE,
        ),
    ),
    "class_count": (
        *_G_TEST,
        Requirement("one value of rows", lambda _, cells: len({c.rows for c in cells}) == 1),
        require_axis("n_classes"),
        Requirement(
            "values of n_classes at and above the default, which leaves 35 rows per cell",
            lambda _, cells: _has_default_and_finer_bin_count(cells),
        ),
    ),
    "class_order": (*_G_TEST, require_method("window_scan")),
    "triples": (*_G_TEST, require_method("triples")),
    "block_clusters": (_PLANTED, _BLOCK_METHOD),
    "fitted": (_PLANTED, require_method("find_clusters"), _BLOCK_METHOD),
    "real_tables": (
        Requirement(
            "given tables in data", lambda sweep, _: bool(sweep.data and not sweep.data.call)
        ),
        require_method("find_clusters"),
    ),
}

_STANDARD = require_cell("a normal background and no rotation", lambda c: c.is_standard)
_BOUNDARY = {
    "formula": (require_method("mce"), _STANDARD),
    "factors": (
        require_method("mce"),
        require_cell("another background than normal, or a rotation", lambda c: not c.is_standard),
    ),
    "rows_per_cell": (
        require_method("mce"),
        require_cell(
            "a normal background, no rotation, and the default number of equal-count classes",
            lambda c: (
                c.is_standard
                and "equal_count" in c.classings
                and not (c.n_classes or c.rows_per_cell)
            ),
        ),
    ),
    "equal_false_alarms": (
        require_method("mce_threshold"),
        require_method("find_clusters"),
        require_cell("null_tables above 0", lambda c: c.null_tables > 0),
    ),
}

_START = require_method(*SINGLE_STARTS)
_SEPARATED = require_cell(f"separation >= {SEPARATED}", lambda c: c.separation >= SEPARATED)
_OVERLAPPING = require_cell(f"separation < {SEPARATED}", lambda c: c.separation < SEPARATED)
_FEWER = require_cell("1 < natural_clusters < k", lambda c: 1 < c.natural_clusters < c.k)
_EQUAL = require_cell("natural_clusters = k > 1", lambda c: c.natural_clusters == c.k > 1)
_MORE = require_cell("natural_clusters > k > 1", lambda c: c.natural_clusters > c.k > 1)
_UNEQUAL = require_cell(
    "1 < natural_clusters != k > 1", lambda c: 1 < c.natural_clusters != c.k > 1
)
_UNIMODAL = require_cell("natural_clusters = 1", lambda c: c.natural_clusters == 1)
_SEVERAL_K = require_cell("k > 1", lambda c: c.k > 1)
_CLUSTERED = require_cell("natural_clusters > 1", lambda c: c.natural_clusters > 1)
_RESAMPLING = require_method("gigr_resampling")
_KMEANS = {
    "fewer": (_START, _SEPARATED, _FEWER),
    "equal": (_START, _SEPARATED, _EQUAL),
    **dict.fromkeys(("more", "regrouping"), (_START, _SEPARATED, _MORE)),
    "overlap_equal": (_START, _OVERLAPPING, _EQUAL),
    "overlap_unequal": (_START, _OVERLAPPING, _UNEQUAL),
    "dips": (_START, require_method("dips"), _OVERLAPPING, _UNEQUAL),
    "restarts": (_START, _SEVERAL_K),
    "stable_noise": (_START, _UNIMODAL, _SEVERAL_K),
    "unequal": (require_method("best_start"), require_method("bayes"), _EQUAL),
    **dict.fromkeys(
        ("stable_k", "stable_real"), (require_method("most_stable", "gigr_resampling"), _CLUSTERED)
    ),
    "resampling": (_RESAMPLING, require_method("most_stable"), _CLUSTERED),
    "alternatives": (_RESAMPLING, require_method(*ALTERNATIVES), _CLUSTERED),
    "choice": (require_method("choose_k"), require_method(*SELECTORS[1:]), _CLUSTERED),
    "no_clusters": (require_method("choose_k"), _UNIMODAL),
}

_GIGR = require_method("gigr")
_RELATED = require_cell("a relation other than independent", lambda c: c.relation != "independent")
_POWER = (require_method("table_gigr"), require_method(*QUADRATIC), _RELATED)
_DEPENDENCE = {
    "rivals": (*_POWER, require_axis("noise")),
    "few_rows": (*_POWER, require_axis("rows")),
    "irrelevant": (*_POWER, require_axis("irrelevant")),
    "rotated": (*_POWER, require_axis("rotation")),
    "linear": (_GIGR, _require_relation("linear")),
    "non_linear": (
        _GIGR,
        require_method("canonical_correlation"),
        _require_relation("parabola", "ring"),
    ),
    "non_numeric": (_GIGR, _require_relation("categorical", "dna")),
    "any_clusterer": (_GIGR, _RELATED, require_axis("clusterer")),
    "extremes": (
        _GIGR,
        require_cell("k = 1", lambda c: c.k == 1),
        require_cell("k >= rows", lambda c: (c.k or 0) >= c.rows),
    ),
    "meaning": (_GIGR, _require_relation("independent"), require_axis("k")),
    "chance": (_GIGR, _require_relation("independent")),
    "asymmetry": (_GIGR, _RELATED),
}

_SKEWED = require_cell("skew > 0", lambda c: c.skew > 0)

REQUIREMENTS = {
    "recovery": _RECOVERY,
    "boundary": _BOUNDARY,
    "kmeans": {key: (SYNTHETIC, *design) for key, design in _KMEANS.items()},
    "dependence": {key: (SYNTHETIC, *design) for key, design in _DEPENDENCE.items()},
    "agreement": {"each_has_a_place": [SYNTHETIC, require_axis("dataset")]},
    "calibration": {
        "false_discoveries": [
            require_cell("an independent background", lambda c: c.background in INDEPENDENT)
        ],
        "dependent_rows": [
            require_cell("dependent rows", lambda c: c.background in DEPENDENT_ROWS)
        ],
        "smooth": [
            require_cell("a dependent background", lambda c: c.background in RELATED_COLUMNS)
        ],
    },
    "notes": {"sorting": [require_cell("experiment 6.1", lambda c: c.experiment == "6.1")]},
    "skew": dict.fromkeys(("low_entropy", "drag"), (_SKEWED,)),
    "staggered": {
        "reveals": [require_axis("angle"), require_cell("angle 0", lambda c: c.angle == 0)]
    },
}
