"""Proposing rows that are narrow in directions which are not columns, by projection pursuit.

In an orthonormal frame of k directions, the model is (1 - w) N(0, I) + w N(mean, sd ** 2 I).
Several starts raise its likelihood by gradient ascent, while k and sd shrink. A wide frame overlaps
the cluster's directions from the start, so it finds far smaller clusters than one direction does.
Invariant coordinate selection does not: 5% of 3000 rows change no kurtosis significantly.
"""

import math

import numpy as np

from entrospace.arrays import Floats, Ints, Singles
from entrospace.cluster.search.densities import compile_loops, compute_z_scores
from entrospace.cluster.search.variables import MAX_ROTATED_VARIABLES

# Limits of cost: the rows and the starts. A cluster's noncentrality grows with the rows, so beyond
# FULL_EFFORT_ROWS fewer starts and steps find the same fraction of them.
MAX_ROWS, FULL_EFFORT_ROWS, MAX_STARTS, ROWS_PER_VARIABLE = 10_000, 3000, 16, 30
MIN_STARTS, MIN_STEPS = 4, 4
# The stages of the ascent, as k and sd. Each has this many steps for a variable, up to MAX_STARTS
# variables, and turns a direction by about STEP_SIZE * sd in a step. The last one only compares.
STAGES = ((10, 0.8), (8, 0.7), (6, 0.6), (5, 0.5), (4, 0.4), (3, 0.3), (2, 0.15))
STEPS_PER_VARIABLE, STEP_SIZE = 1.1, 0.6
# The starts range from a heavy component at the centre to a light one at this distance.
WEIGHT_RANGE, MAX_OFFSET = (0.2, 0.03), 3
# The weight at which the starts are compared.
FINAL_WEIGHT = 0.05


def is_feasible(variable_count: int, row_count: int) -> bool:
    """Check whether a table has enough rows, and few enough variables, for a full covariance."""
    return 3 <= variable_count <= min(MAX_ROTATED_VARIABLES, row_count // ROWS_PER_VARIABLE)


def propose_rotated_rows(values: Floats, rng: np.random.Generator) -> Ints:
    """Propose rows of `values`, variables by rows; none unless a frame beats chance."""
    scores = _decorrelate_scores(compute_z_scores(values).astype(np.float32))
    dimension, row_count = scores.shape
    effort = min(1, FULL_EFFORT_ROWS / row_count) ** 2
    count = max(MIN_STARTS, round(min(MAX_STARTS, dimension + 1) * effort))
    steps = max(MIN_STEPS, round(STEPS_PER_VARIABLE * min(dimension, MAX_STARTS) * effort))
    weights = np.geomspace(*WEIGHT_RANGE, count)
    frames, means = _initialize_frames(scores, count, rng)
    velocities = np.zeros_like(frames)
    responsibilities = np.ones((count, row_count), np.float32)
    buffer = np.empty(means.size * row_count, np.float32)

    def project_rows() -> Singles:
        out = buffer[: means.size * row_count].reshape(-1, row_count)
        np.matmul(frames.reshape(-1, dimension), scores, out=out)
        return out.reshape(count, -1, row_count)

    for width, sd in STAGES:
        if width < frames.shape[1]:
            # Keep the directions in which the component's rows vary least.
            offsets = project_rows()
            _compute_weighted_offsets(offsets, means, responsibilities)
            axes = np.linalg.eigh(offsets @ offsets.mT).eigenvectors.mT[:, :width]
            frames, velocities, means = axes @ frames, axes @ velocities, np.matvec(axes, means)
        if (width, sd) == STAGES[-1]:
            weights[:], steps = FINAL_WEIGHT, MIN_STEPS
        for _ in range(steps):
            slopes = project_rows()
            _differentiate_likelihood(slopes, means, sd, weights, responsibilities)
            gradients = (slopes.reshape(-1, row_count) @ scores.T).reshape(frames.shape)
            gradients -= gradients @ frames.mT @ frames
            norms = np.sqrt(np.einsum("ijk,ijk->i", gradients, gradients) / frames.shape[1])
            gradients *= (STEP_SIZE * sd / (norms + 1e-30))[:, None, None]
            velocities += gradients
            velocities /= 2
            frames += velocities
            _orthonormalize_frames(frames)
    gains = row_count * math.log1p(-FINAL_WEIGHT) - np.log1p(-responsibilities).sum(axis=1)
    # Akaike's criterion, twice over for the choice among the starts.
    if gains.max() < 2 * frames[0].size:
        return np.empty(0, np.intp)
    return np.flatnonzero(responsibilities[gains.argmax()] > rng.random(row_count))


def _initialize_frames(
    scores: Singles, count: int, rng: np.random.Generator
) -> tuple[Singles, Singles]:
    """Draw `count` frames, and means that lie ever further out along their first directions.

    A distant cluster skews the rows, so those directions lean towards the z-scores of Mardia's
    skewness vector and of each principal component's skewness.
    """
    dimension, row_count = scores.shape
    width = min(STAGES[0][0], dimension - 1)
    frames = rng.standard_normal((count, width, dimension), np.float32)
    means = np.zeros((count, width), np.float32)
    means[:, 0] = MAX_OFFSET * np.linspace(0, 1, count) ** 2
    squares = scores * scores
    skewness = scores @ (squares.sum(axis=0) - dimension - 2) / math.sqrt(2 * (dimension + 2))
    skewness += np.vecdot(scores, squares) / math.sqrt(6)
    frames[:, 0] += means[:, :1] * skewness / math.sqrt(row_count)
    _orthonormalize_frames(frames)
    return frames, means


def _decorrelate_scores(scores: Singles) -> Singles:
    """Rotate to principal axes, and whiten only beyond the Marchenko-Pastur range.

    The variances inside that range are part of the evidence for a small cluster.
    """
    variances, axes = np.linalg.eigh(scores @ scores.T / scores.shape[1])
    ratio = (len(scores) / scores.shape[1]) ** 0.5
    targets = variances.clip((1 - ratio) ** 2, (1 + ratio) ** 2)
    axes *= np.where(scores[:, 0] @ axes < 0, -1, 1)
    return np.asarray((axes * np.sqrt(targets / np.maximum(variances, 1e-6))).T @ scores)


@compile_loops
def _orthonormalize_frames(frames: Singles) -> None:
    """Apply the Gram-Schmidt process to the rows of each frame."""
    for s in range(len(frames)):
        for a in range(frames.shape[1]):
            for b in range(a + 1):
                product = 0.0
                for j in range(frames.shape[2]):
                    product += frames[s, a, j] * frames[s, b, j]
                factor = product if b < a else 1 - 1 / math.sqrt(product + 1e-30)
                for j in range(frames.shape[2]):
                    frames[s, a, j] -= factor * frames[s, b, j]


@compile_loops
def _compute_weighted_offsets(projections: Singles, means: Singles, weights: Singles) -> None:
    """Replace `projections` by their offsets from `means`, times the roots of `weights`."""
    for s in range(len(projections)):
        for a in range(projections.shape[1]):
            mean = means[s, a]
            for i in range(projections.shape[2]):
                projections[s, a, i] = (projections[s, a, i] - mean) * math.sqrt(weights[s, i])


@compile_loops
def _differentiate_likelihood(
    projections: Singles, means: Singles, sd: float, weights: Floats, responsibilities: Singles
) -> None:
    """Replace `projections`, starts by directions by rows, by the log-likelihood's derivatives.

    Fills in `responsibilities`, and moves `means` by one step of EM.
    """
    one, precision = np.float32(1), np.float32(1 / sd**2)
    for s in range(len(projections)):
        log_prior = math.log(weights[s] / (1 - weights[s])) - projections.shape[1] * math.log(sd)
        for i in range(projections.shape[2]):
            responsibilities[s, i] = 2 * log_prior
        for a in range(projections.shape[1]):
            mean = means[s, a]
            for i in range(projections.shape[2]):
                value = projections[s, a, i]
                responsibilities[s, i] += (
                    value * value - (value - mean) * (value - mean) * precision
                )
        size = np.float32(0)
        for i in range(projections.shape[2]):
            # The limit (1 + x / n) ** n vectorizes, where exp does not.
            odds = min(max(responsibilities[s, i], np.float32(-40)), np.float32(20))
            odds = one + odds * np.float32(0.5 / 256)
            for _ in range(8):
                odds *= odds
            responsibilities[s, i] = odds / (one + odds)
            size += responsibilities[s, i]
        for a in range(projections.shape[1]):
            mean, total = means[s, a], np.float32(0)
            for i in range(projections.shape[2]):
                value, weight = projections[s, a, i], responsibilities[s, i]
                total += weight * value
                projections[s, a, i] = weight * (value - (value - mean) * precision)
            means[s, a] = total / size
