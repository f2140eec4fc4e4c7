"""ClustPy's AutoNR, which finds several clusterings, each in its own rotated subspace."""

from functools import lru_cache

import numpy as np
from clustpy.alternative import AutoNR
from sklearn.decomposition import PCA

MAX_COMPONENTS = 30


def find(data, seed, repetitions, outliers, clustering):
    """Return the clusters of all subspaces, and the labels of subspace number `clustering`.

    A variable belongs to a subspace if at least half of its squared loading lies in it.
    """
    model, loadings = fit_model(
        data.to_numpy(float).tobytes(), len(data), seed, repetitions, outliers
    )
    spaces = [s for s, count in enumerate(model.n_clusters_) if count > 1]
    subspaces = []
    for s in spaces:
        weights = (loadings[:, model.nrkmeans_.P_[s]] ** 2).sum(axis=1)
        variables = np.flatnonzero(weights >= min(0.5, weights.max()))
        for label in range(model.n_clusters_[s]):
            subspaces.append({"variables": variables, "rows": model.labels_[:, s] == label})
    if not spaces:
        return []
    return {"subspaces": subspaces, "labels": model.labels_[:, spaces[:clustering][-1]]}


@lru_cache(maxsize=1)
def fit_model(values, rows, seed, repetitions, outliers):
    """Fit AutoNR, and return it with the variables' loadings in its rotated space."""
    points = np.frombuffer(values).reshape(rows, -1).copy()
    axes = np.eye(points.shape[1])
    if min(points.shape) > MAX_COMPONENTS:
        components = PCA(MAX_COMPONENTS, random_state=seed)
        points, axes = components.fit_transform(points), components.components_.T
    model = AutoNR(repetitions, outliers, random_state=seed).fit(points)
    return model, axes @ model.nrkmeans_.V_
