"""Draws experiments after "Graph Clustering Dynamics: From Spectral to Mean Shift via
Fokker-Planck" by Craig, García Trillos and Slepčev, on generated data.

    python examples/fokker_planck.py [FOLDER] [--points 800]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import graphtide as gt
from graphtide import dynamics

COLORS = np.array(["#1f77b4", "#ff7f0e", "#2ca02c"])


def sample(density, width, height, n, seed=0):
    """Draw n points from a density on a rectangle, by rejection."""
    random = np.random.default_rng(seed)
    points = random.random((200 * n, 2)) * [width, height]
    heights = density(points)
    return points[random.random(len(points)) * heights.max() < heights][:n]


def bump(points, centre, width):
    return np.exp(-(((points - centre) / width) ** 2).sum(axis=1) / 2)


def two_ridges(n):
    """Two long ridges over a low floor, and the side of the valley that each point is on."""
    points = sample(
        lambda x: 0.03 + bump(x[:, 1:], 0.15, 0.06) + bump(x[:, 1:], 0.5, 0.06), 1.6, 0.65, n
    )
    return points, points[:, 1] > 0.325


def show_clusters(plot, points, title, truth=None, k=2, **options):
    labels = dynamics.dynamic_clustering(dynamics.fokker_planck_generator(points, **options), k, 10)
    in_order = np.argsort(np.argsort([points[labels == c].mean() for c in range(k)]))
    plot.scatter(*points.T, c=COLORS[in_order[labels]], s=5, linewidths=0, antialiased=False)
    score = "" if truth is None else f": ARI {adjusted_rand_score(truth, labels):.2f}"
    plot.set(xticks=[], yticks=[], aspect="equal")
    plot.set_title(title + score, size=10)


def mean_shift(n):
    """A noisy density estimate traps mean shift, and a little diffusion frees it."""
    points, truth = two_ridges(n)
    figure = Figure((10, 2.0))
    plots = figure.subplots(1, 3)
    grid = np.stack(np.meshgrid(np.linspace(0, 1.6, 120), np.linspace(0, 0.65, 56)), axis=-1)
    density = dynamics.kernel_density(points, 0.04, at=grid.reshape(-1, 2)).reshape(56, 120)
    modes = np.unique(dynamics.mean_shift(points, delta=0.04).round(2), axis=0)
    plots[0].contourf(grid[..., 0], grid[..., 1], density, 8, cmap="Greys")
    plots[0].scatter(*modes.T, c="crimson", s=9)
    plots[0].set(xticks=[], yticks=[], aspect="equal")
    plots[0].set_title("density estimate, and where mean shift ends", size=10)
    for plot, beta in zip(plots[1:], (1, 0.9), strict=True):
        show_clusters(plot, points, f"beta = {beta}", truth, beta=beta, epsilon=0.03, delta=0.04)
    return figure


def bandwidths(n):
    """Drift alone is trapped at any delta, and diffusion alone needs just the right epsilon."""
    points, truth = two_ridges(n)
    figure = Figure((10, 6.4))
    plots = figure.subplots(4, 3)
    for row, beta in zip(plots[:2], (1, 0.9), strict=True):
        for plot, delta in zip(row, (0.03, 0.08, 0.25), strict=True):
            title = f"beta = {beta}, delta = {delta}"
            show_clusters(plot, points, title, truth, beta=beta, epsilon=0.03, delta=delta)
    for row, beta in zip(plots[2:], (0, 0.9), strict=True):
        for plot, epsilon in zip(row, (0.02, 0.03, 0.04), strict=True):
            title = f"beta = {beta}, epsilon = {epsilon}"
            show_clusters(plot, points, title, truth, beta=beta, epsilon=epsilon, delta=0.08)
    return figure


def density_and_geometry(n):
    """A dumbbell with a crowded neck and a thin stripe: each beta cuts at its own obstacle."""

    def density(x):
        neck = np.abs(x[:, 0] - 0.6) < 0.12
        inside = ~neck | (np.abs(x[:, 1] - 0.35) < 0.06)
        return inside * (1 + 3 * bump(x[:, :1], 0.6, 0.15) - 0.85 * bump(x[:, :1], 1.25, 0.1))

    points = sample(density, 1.9, 0.7, 3 * n // 2)
    figure = Figure((10, 1.7))
    for plot, beta in zip(figure.subplots(1, 3), (0, 0.25, 0.75), strict=True):
        show_clusters(plot, points, f"beta = {beta}", beta=beta, epsilon=0.04, delta=0.07)
    return figure


GRID = np.linspace(-2.5, 2.5, 501)
DENSITY = bump(GRID[:, None], -0.9, 0.55) + 0.6 * bump(GRID[:, None], 1.0, 0.45) + 0.03
DENSITY /= np.trapezoid(DENSITY, GRID)


def continuum(beta):
    """Return a finite-volume generator of the continuum equation, with the true density."""
    step = GRID[1] - GRID[0]
    slope = beta / (1 - beta) * np.diff(np.log(DENSITY))
    rates = sparse.diags_array([np.exp(slope / 2), np.exp(-slope / 2)], offsets=[1, -1])
    return (rates - sparse.diags_array(rates.sum(axis=1))) * (1 - beta) / step**2


def as_density(x, mass):
    """Return the points, and the density that the mass on them stands for."""
    return x, mass / mass.sum() / np.gradient(x)


def line_sample(n):
    """Return evenly spaced quantiles, so that no sampling noise hides the comparison."""
    return np.interp((np.arange(n) + 0.5) / n, DENSITY.cumsum() / DENSITY.sum(), GRID)


def over_time(n):
    """Both graph dynamics follow the continuum equation."""
    x, alpha, epsilon = line_sample(3 * n // 2), 0.25, 0.08
    beta = dynamics.matching_beta(alpha)
    weights = dynamics.gaussian_graph(x, epsilon)
    chains = {
        "Fokker-Planck": dynamics.fokker_planck_generator(x, beta, epsilon=epsilon, delta=epsilon),
        "Coifman-Lafon": dynamics.coifman_lafon_generator(weights, alpha, epsilon=epsilon)
        / (3 - 2 * alpha),
    }
    laws = dict.fromkeys(chains, np.abs(x - 0.1) < 0.05)
    figure, before = Figure((10, 2.6)), 0
    plots = figure.subplots(1, 4, sharey=True)
    for plot, t in zip(plots, (0.1, 0.5, 2, np.inf), strict=True):
        exact = dynamics.evolve(continuum(beta), DENSITY * (np.abs(GRID - 0.1) < 0.05), t)
        plot.fill_between(GRID, exact / np.trapezoid(exact, GRID), color="0.85", label="continuum")
        for (name, generator), style in zip(chains.items(), ("-", "--"), strict=True):
            laws[name] = dynamics.evolve(generator, laws[name], t - before)
            plot.plot(*as_density(x, laws[name]), style, label=name)
        plot.set_title("at rest" if t == np.inf else f"t = {t}", size=10)
        before = t
    plots[0].set_ylabel("density")
    plots[-1].legend(fontsize=8)
    return figure


def at_rest(n):
    """The steady state follows a density estimate: of width delta, or else of width epsilon."""
    x, alpha = line_sample(n), 0.25
    beta, figure = dynamics.matching_beta(alpha), Figure((10, 2.8))
    plots = figure.subplots(1, 2, sharey=True)
    exact = DENSITY ** (beta / (1 - beta))
    for plot in plots:
        plot.fill_between(GRID, exact / np.trapezoid(exact, GRID), color="0.85", label="continuum")
    for width in (0.08, 0.3, 0.8):
        drift = dynamics.fokker_planck_generator(x, beta, epsilon=0.08, delta=width)
        walk = dynamics.coifman_lafon_generator(dynamics.gaussian_graph(x, width), alpha)
        for plot, generator, name in zip(plots, (drift, walk), ("delta", "epsilon"), strict=True):
            plot.plot(*as_density(x, dynamics.steady_state(generator)), label=f"{name} = {width}")
            plot.legend(fontsize=8)
    plots[0].set_title(f"Fokker-Planck, beta = {beta}, epsilon = 0.08", size=10)
    plots[1].set_title(f"Coifman-Lafon, alpha = {alpha}", size=10)
    return figure


def defaults():
    """The estimator with no options, on shapes amid noise."""
    random = np.random.default_rng(0)
    angle, along = random.uniform(0, 2 * np.pi, 700), random.uniform(0, 10, 900)
    ring = 2 * np.c_[np.cos(angle), np.sin(angle)] + random.normal([2.5, 5], 0.13, (700, 2))
    wave = np.c_[along, np.sin(along)] + random.normal(0, 0.15, (900, 2))
    blobs = [random.normal(centre, 0.4, (250, 2)) for centre in ([2.5, 5], [7, 4], [8.6, 6])]
    points = np.vstack([ring, wave, *blobs, random.uniform([-0.5, -2], [10.5, 8], (200, 2))])
    clusters = gt.FokkerPlanckClustering().fit(points)
    figure = Figure((10, 3.5))
    plots = figure.subplots(1, 3)
    dots = {"s": 6, "linewidths": 0, "antialiased": False}
    firm = clusters.strength_ > 0.3
    plots[0].scatter(*points.T, c=clusters.labels_, cmap="tab10", vmax=9, **dots)
    plots[1].scatter(*points[~firm].T, c="0.75", **dots)
    plots[1].scatter(*points[firm].T, c=clusters.labels_[firm], cmap="tab10", vmax=9, **dots)
    plots[2].scatter(
        *points.T, c=clusters.hierarchy_.cut(n_clusters=3), cmap="tab10", vmax=9, **dots
    )
    titles = "labels_", "strength_ > 0.3", "hierarchy_.cut(n_clusters=3)"
    for plot, title in zip(plots, titles, strict=True):
        plot.set(xticks=[], yticks=[], aspect="equal")
        plot.set_title(title, size=10)
    return figure


def save(figure, path):
    figure.set_layout_engine("constrained")
    figure.savefig(path, dpi=85)
    print(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draws the experiments of docs/dynamics.md.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path())
    parser.add_argument("--points", type=int, default=800, help="the bandwidths suit the default")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for draw in (mean_shift, bandwidths, density_and_geometry, over_time, at_rest):
        name = f"fokker-planck-{draw.__name__.replace('_', '-')}.png"
        save(draw(arguments.points), arguments.folder / name)
    save(defaults(), arguments.folder / "fokker-planck-defaults.png")
