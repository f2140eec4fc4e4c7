"""ClustPy's AutoNR, which finds several clusterings, each in its own rotated subspace."""

from functools import lru_cache

import numpy as np
from clustpy.alternative import AutoNR
from sklearn.decomposition import PCA

MOST_COMPONENTS = 30


def find(data, seed, repetitions, outliers, clustering):
    """The clusters of all its subspaces, and as labels those of the one numbered `clustering`.

    A variable belongs to a subspace if most of its direction lies there.
    """
    model, loadings = fit(data.to_numpy(float).tobytes(), len(data), seed, repetitions, outliers)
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
def fit(values, rows, seed, repetitions, outliers):
    """The fitted model, and each variable's direction in its rotated space."""
    points = np.frombuffer(values).reshape(rows, -1).copy()
    axes = np.eye(points.shape[1])
    if min(points.shape) > MOST_COMPONENTS:
        components = PCA(MOST_COMPONENTS, random_state=seed)
        points, axes = components.fit_transform(points), components.components_.T
    model = AutoNR(repetitions, outliers, random_state=seed).fit(points)
    return model, axes @ model.nrkmeans_.V_
