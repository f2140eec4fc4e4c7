"""Recovery of clusters planted in subspaces, by each method."""

from entrospace.config.study import Lazy, Step, Study
from entrospace.studies.recovery.settings import RANKED_BY, Settings, TableSettings

_DEFAULT_METHODS = ("mce", "find_clusters", "block_kmeans", "correlation", "kmeans")
_BASELINES = ("block_mixture", "silhouette", "mixture", "hdbscan")
_NON_DEFAULT_METHODS = ("find_blocks", "choose_k", *_BASELINES)

STUDY = Study(
    settings=Settings,
    run=None,
    inspect=Lazy(".inspection:inspect_cell"),
    groups=("method", "classing"),
    methods=(*_DEFAULT_METHODS, "mce_threshold", "window_scan", "triples", *_NON_DEFAULT_METHODS),
    replaceable=("kmeans", *_NON_DEFAULT_METHODS),
    default_methods=_DEFAULT_METHODS,
    step=Step("score", f"{__name__}.compute"),
    external_step=Step("score_own", f"{__name__}.external"),
    check_method=Lazy(".methods:check_method"),
    table_settings=TableSettings,
    ranked_by=(*RANKED_BY, "variable_f1"),
    position=2,
)
