"""The Gaussian kernel on points: graphs, density estimates and mean shift."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.integrate import RK45
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KDTree

from graphtide._core.arrays import Values, Vectors
from graphtide._core.checks import check_positive
from graphtide._core.errors import InputError
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.inputs import check_bandwidth, check_points, check_time

CUTOFF = 6.0  # In bandwidths. The kernel has fallen to 1.5e-8 of its peak there.
MAX_PAIRS = 30_000_000
_BLOCK = 256
_MAX_SHIFTS = 5000


def default_epsilon(points: ArrayLike) -> float:
    r"""Return the graph's bandwidth :math:`\sqrt2 \max_i \min_{j \ne i} |x_i - x_j|`.

    Copies of a point count as one point.

    >>> round(default_epsilon([0, 1, 3]), 4)
    2.8284
    """
    distinct = np.unique(check_points("points", points), axis=0)
    if len(distinct) == 1:
        return 1.0
    tree = KDTree(distinct)
    blocks = (distinct[start : start + _BLOCK] for start in range(0, len(distinct), _BLOCK))
    return math.sqrt(2) * max(float(tree.query(block, k=2)[0].max()) for block in blocks)


def default_delta(points: ArrayLike, *, volume: float | None = None) -> float:
    r"""Return the density estimate's bandwidth :math:`\sqrt{2 |\Omega| / n}`.

    ``volume`` is that of the domain. By default it is the bounding box's, flat sides left out.

    >>> default_delta([[0, 0], [1, 4]])
    2.0
    """
    x = check_points("points", points)
    if volume is None:
        sides = np.ptp(x, axis=0)
        volume = math.prod(sides[sides > 0].tolist())
        if not 0 < volume < math.inf:
            raise InputError(
                f"the points' bounding box has volume {volume:g} in {x.shape[1]} dimensions, "
                "so delta has no default; give delta."
            )
    return math.sqrt(2 * check_positive("volume", volume) / len(x))


def choose_epsilon(points: Vectors, epsilon: float | None) -> float:
    return check_bandwidth("epsilon", default_epsilon(points) if epsilon is None else epsilon)


def choose_delta(points: Vectors, delta: float | None) -> float:
    return check_bandwidth("delta", default_delta(points) if delta is None else delta)


def gaussian_graph(points: ArrayLike, epsilon: float | None = None) -> Sparse:
    r"""Return the weights :math:`w(x, y) = \eta_\epsilon(x - y)`, self weights included.

    .. math:: \eta_\epsilon(z) = e^{-|z|^2 / 2\epsilon^2} / (2\pi\epsilon^2)^{d/2}

    Pairs more than six bandwidths apart are left out, and over 30 million pairs are refused.

    >>> gaussian_graph([0, 1, 9], epsilon=1).toarray().round(2).tolist()
    [[0.4, 0.24, 0.0], [0.24, 0.4, 0.0], [0.0, 0.0, 0.4]]
    """
    x = check_points("points", points)
    epsilon = choose_epsilon(x, epsilon)
    return kernel_matrix(x, epsilon) * _peak("epsilon", epsilon, x.shape[1])


def kernel_density(
    points: ArrayLike, delta: float | None = None, *, at: ArrayLike | None = None
) -> Values:
    r"""Return :math:`\hat q(x) = \frac1n \sum_y \eta_\delta(x - y)` at the points, or ``at``.

    >>> kernel_density([0, 1], delta=1).round(3).tolist()
    [0.32, 0.32]
    """
    x = check_points("points", points)
    delta = choose_delta(x, delta)
    sums = np.exp(log_kernel_sums(x, delta, _check_queries("at", at, x)))
    density: Values = sums * (_peak("delta", delta, x.shape[1]) / len(x))
    return density


def mean_shift(
    points: ArrayLike,
    t: float = math.inf,
    *,
    delta: float | None = None,
    start: ArrayLike | None = None,
) -> Vectors:
    r"""Return where :math:`\dot x = \nabla \log \hat q(x)` has taken each point at time ``t``.

    The paths begin at the points themselves, or at ``start``. By default they are followed to
    their ends, the modes of the density estimate, by steps of length :math:`\delta^2` in time.

    >>> mean_shift([0, 1, 20], delta=1).round(3).ravel().tolist()
    [0.5, 0.5, 20.0]
    """
    x = check_points("points", points)
    delta, t = choose_delta(x, delta), check_time(t, forever=True)
    origin = x.mean(axis=0)
    position = (_check_queries("start", start, x) - origin) / delta
    x = (x - origin) / delta
    tree = KDTree(x)

    def shift(at: Vectors) -> Vectors:
        blocks = _kernel_blocks(tree, 1.0, at)
        return np.asarray(np.vstack([(w @ x) / w.sum(axis=1)[:, None] for w, _ in blocks]) - at)

    if t < math.inf:
        shape = position.shape
        solver = RK45(
            lambda _, y: shift(y.reshape(shape)).ravel(),
            *(0, position.ravel(), t / delta**2),
            rtol=1e-9,
            atol=1e-6,
            max_step=2,
        )
        # Points at rest stay there, however long the time.
        while solver.status == "running" and np.abs(solver.f).max() > 1e-7:
            solver.step()
        position = solver.y.reshape(shape)
    else:
        moving = np.arange(len(position))
        for _ in range(_MAX_SHIFTS):
            step = shift(position[moving])
            position[moving] += step
            moving = moving[np.abs(step).max(axis=1) > 1e-6]
            if not len(moving):
                break
        else:
            warnings.warn(
                f"mean shift: {len(moving)} points still move by up to {np.abs(step).max():.1e} "
                f"bandwidths after {_MAX_SHIFTS} steps; the tolerance is 1e-6.",
                ConvergenceWarning,
                stacklevel=2,
            )
    result: Vectors = position * delta + origin
    return result


def kernel_matrix(points: Vectors, epsilon: float) -> Sparse:
    """Return the Gaussian weights with a peak of 1, which cannot overflow in any dimension."""
    tree = KDTree(points)
    sample = points[:: max(1, len(points) // 200)]
    pairs = tree.query_radius(sample, CUTOFF * epsilon, count_only=True).mean() * len(points)
    if pairs > MAX_PAIRS:
        raise InputError(
            f"epsilon is {epsilon:g}, which joins about {pairs:,.0f} pairs of points; the limit "
            f"is {MAX_PAIRS:,}. Use a smaller epsilon or fewer points."
        )
    weights = sparse.vstack([w for w, _ in _kernel_blocks(tree, epsilon, points)], format="csr")
    weights.sort_indices()
    return weights


def relative_kernel(points: Vectors, bandwidth: float, queries: Vectors) -> Sparse:
    """Return the weights from each query to the points, scaled so that its largest is 1."""
    blocks = _kernel_blocks(KDTree(points), bandwidth, queries)
    return sparse.vstack([w for w, _ in blocks], format="csr")


def log_kernel_sums(points: Vectors, bandwidth: float, queries: Vectors) -> Values:
    """Return the log of each query's total weight to the points, for a kernel of peak 1."""
    blocks = _kernel_blocks(KDTree(points), bandwidth, queries)
    return np.concatenate([np.log(w.sum(axis=1)) + log_largest for w, log_largest in blocks])


def _kernel_blocks(
    tree: KDTree, bandwidth: float, queries: Vectors
) -> Iterator[tuple[Sparse, Values]]:
    """Yield rows of weights divided by their largest, and the logs of those largest.

    The cut-off is relative too, so that a query far from all points still feels the nearest.
    """
    for start in range(0, len(queries), _BLOCK):
        block = queries[start : start + _BLOCK]
        nearest = tree.query(block, k=1)[0][:, 0]
        radius = np.hypot(nearest * (1 + 1e-12), CUTOFF * bandwidth)
        found, distances = tree.query_radius(block, radius, return_distance=True)
        counts = np.array([len(row) for row in found])
        log_largest = -0.5 * (nearest / bandwidth) ** 2
        logs = -0.5 * (np.concatenate(distances) / bandwidth) ** 2 - np.repeat(log_largest, counts)
        layout = np.concatenate(found).astype(np.int32), np.r_[0, counts.cumsum()].astype(np.int32)
        yield sparse.csr_array((np.exp(logs), *layout), (len(block), len(tree.data))), log_largest


def _peak(name: str, bandwidth: float, dimension: int) -> float:
    log_peak = -dimension * math.log(math.sqrt(2 * math.pi) * bandwidth)
    if abs(log_peak) > 650:
        raise InputError(
            f"{name} is {bandwidth:g}; in {dimension} dimensions that kernel's height does not "
            f"fit a float. Scale the points so that {name} is near 0.4."
        )
    return math.exp(log_peak)


def _check_queries(name: str, queries: ArrayLike | None, points: Vectors) -> Vectors:
    if queries is None:
        return points
    array = check_points(name, queries)
    if array.shape[1] != points.shape[1]:
        raise InputError(
            f"{name} has {array.shape[1]} columns but the points have {points.shape[1]}; "
            "pass one position per row."
        )
    return array
