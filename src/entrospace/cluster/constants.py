"""The statistical constants of the cluster model.

Each is derived from a stated model, or is an axis of `config/ablation.yaml`, which scores the
method with other values. Limits of cost are in the modules that they bound.
"""

# Preprocessing

# Values beyond the range without this fraction at each end, tripled, are winsorized.
TAIL_FRACTION = 0.02
# Skewness is reduced to this: two distant groups of sizes 72:28 have 1.
MAX_SKEWNESS = 1.0
# A numeric column with less entropy than this many equally frequent values is discrete.
MIN_CONTINUOUS_VALUES = 10
# Ties are dequantized with this variance in squared steps. At 1/4, two values are one mode.
TIE_VARIANCE = 1 / 8
# Dates are bursts if the longest fifth of the gaps covers this much of the range (uniform: 0.52).
BURST_FRACTION = 0.75
# Each principal component, and each component of a mixture from k-means, needs so many rows.
ROWS_PER_COMPONENT = 6
# A principal component is divided by this power of its standard deviation.
WHITENING_POWER = 0.5
# A table has latent classes if more than this fraction of its columns are flags or categories.
CATEGORY_FRACTION = 2 / 3

# The partition

NEIGHBOUR_COUNT = 15
# A covariance is shrunk to the pooled one by this many pseudo-rows for each dimension.
PRIOR_ROWS = 3
# The degrees of freedom of the components' t distributions.
DEGREES_OF_FREEDOM = 10
# The fewest rows that have a median between two others.
MIN_GROUP_SIZE = 3
# Groups are merged unless their density dip, and the fit of two Gaussians against one population,
# have penalized z-scores above these.
MERGE_Z_SCORE = 1.6
MIXTURE_Z_SCORE = 3.0
# The level of the tests that choose the candidate, which `alpha` must not change.
CANDIDATE_LEVEL = 0.05
# Dips alone settle the candidate from this many rows for each dimension on.
MIN_DIP_ROWS = 15
# A group with this fraction of the rows is tested for further groups.
DOMINANT_FRACTION = 0.8
# Cohen's large effect: a variable sets a group apart from this standardized difference on.
MIN_EFFECT_SIZE = 0.8

# The dip test

# The null densities f have a convex f ** CONCAVITY: all log-concave ones, and t down to Cauchy.
CONCAVITY = -0.5
# The kernel's bandwidth, in distances between the two medians.
BANDWIDTH = 0.15
# The z-score of a border that has m of n rows is lowered by SCALE_PENALTY * log(n / m).
SCALE_PENALTY = 0.8
# The effective number of borders that fitting tries, from the smooth nulls of `calibration`.
SELECTION_FACTOR = 600
# A column may parametrize a curve if regression on it leaves under this multiple of the
# discriminant's variance within the groups.
CURVE_RESIDUAL_RATIO = 0.5

# Subspace clusters

# The fewest rows that estimate a mean and a covariance in two variables.
MIN_CLUSTER_SIZE = 8
# A value is a point mass if it has this many times the rows of its more frequent neighbour.
POINT_MASS_RATIO = 4
# A cluster is narrow up to this ratio of its standard deviation to that of a normal background.
MAX_SD_RATIO = 0.6
# A variable must raise the log-likelihood by this much for each member.
MIN_GAIN = 0.3
# A cluster ends if the rows around it, or beside it, are under this fraction of its own.
MAX_NEIGHBOUR_RATIO = 0.4
# From this fraction of the rows on, a cluster shapes its margins, and may pass by its gap instead.
MAX_BROAD_FRACTION = 0.15
# Beside a cluster with p-value p, the other rows fit the null model if their own p-value exceeds
# MIN_FIT_P_VALUE * p ** MISFIT_POWER.
MIN_FIT_P_VALUE = 0.01
MISFIT_POWER = 0.05
# An interval of width s in normal scores is the best of this many over s, for each variable.
INTERVAL_FACTOR = 25
# One set of rows contains another if it holds this fraction of it.
CONTAINMENT_FRACTION = 0.9
