"""The public names. Type checkers read this file, and `lazy_loader` imports from it."""

from .analysis.scan import Scan as Scan
from .analysis.scan import scan as scan
from .analysis.selector import SubspaceSelector as SubspaceSelector
from .cluster.choice import Choice as Choice
from .cluster.choice import choose_k as choose_k
from .cluster.clusters import Cluster as Cluster
from .cluster.clusters import Clusters as Clusters
from .cluster.clusters import find_clusters as find_clusters
from .cluster.estimator import SubspaceClusterer as SubspaceClusterer
from .cluster.profiles import Profile as Profile
from .cluster.profiles import Trait as Trait
from .dependence.clusterers import Family as Family
from .dependence.clusterers import by_distance as by_distance
from .dependence.clusterers import by_label as by_label
from .dependence.stability import Stability as Stability
from .dependence.stability import stability as stability
from .dependence.table_gigr import Dependence as Dependence
from .dependence.table_gigr import table_gigr as table_gigr
from .errors import InputError as InputError
from .information.discretization import discretize as discretize
from .information.gigr import adjusted_gigr as adjusted_gigr
from .information.gigr import gigr as gigr
from .information.gigr import gigr_matrix as gigr_matrix
from .information.mce import mce_matrix as mce_matrix
from .information.mce import table_mce as table_mce
from .information.power import estimate_power as estimate_power
from .plotting.choice import plot_choice as plot_choice
from .plotting.cluster import plot_cluster as plot_cluster
from .plotting.matrix import plot_matrix as plot_matrix
from .plotting.spectrum import plot_spectrum as plot_spectrum
from .subspaces.blocks import Block as Block
from .subspaces.blocks import Blocks as Blocks
from .subspaces.blocks import find_blocks as find_blocks
from .subspaces.match import cell_match as cell_match
from .subspaces.ordering import order_variables as order_variables
from .subspaces.pairs import Pair as Pair
from .subspaces.pairs import Pairs as Pairs
from .subspaces.triples import Triple as Triple
from .subspaces.triples import Triples as Triples
from .subspaces.triples import find_triples as find_triples
from .synthetic.subspaces import subspace_clusters as subspace_clusters
from .tables.columns import as_table as as_table
from .tables.reading import read_table as read_table

__version__: str
