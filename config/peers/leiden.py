"""The Leiden algorithm (Traag, Waltman and van Eck 2019) on a shared-nearest-neighbour graph."""

import igraph
import leidenalg
import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

MAX_COMPONENTS = 30


def find_communities(data, seed, neighbours, resolution):
    """Maximize modularity at `resolution`, with the Jaccard index of neighbourhoods as weights."""
    points = data.to_numpy(float)
    if min(points.shape) > MAX_COMPONENTS:
        points = PCA(MAX_COMPONENTS, random_state=seed).fit_transform(points)
    # In a small table, no neighbourhood may span more than a fifth of the rows.
    neighbours = max(2, min(neighbours, len(points) // 5))
    adjacency = kneighbors_graph(points, neighbours, include_self=True)
    shared = (adjacency @ adjacency.T).tocoo()
    is_edge = shared.row < shared.col
    graph = igraph.Graph(len(points), np.column_stack([shared.row, shared.col])[is_edge].tolist())
    partition = leidenalg.find_partition(
        graph,
        leidenalg.RBConfigurationVertexPartition,
        weights=(shared.data / (2 * neighbours - shared.data))[is_edge].tolist(),
        resolution_parameter=resolution,
        n_iterations=-1,
        seed=seed,
    )
    return {"labels": partition.membership}
