"""`find_clusters` with one of its constants replaced, for config/ablation.yaml."""

from ast import literal_eval
from unittest.mock import patch

from entrospace import find_clusters
from entrospace.cluster import constants


def find_with_change(data, seed, change="none"):
    """Run `find_clusters` with `change`, as NAME=VALUE, made to `entrospace.cluster.constants`."""
    name, _, value = change.partition("=")
    with patch.dict(vars(constants)):
        if value:
            assert hasattr(constants, name), f"no constant {name}"
            setattr(constants, name, literal_eval(value))
        clusters = find_clusters(data, random_state=seed)
    subspaces = [{"variables": list(each.variables), "rows": each.rows} for each in clusters]
    return {"subspaces": subspaces, "labels": clusters.labels}
