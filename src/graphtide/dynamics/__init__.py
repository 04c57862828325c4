"""Fokker-Planck dynamics on graphs: generators, evolution, sampling and gradient flows.

After *Graph Clustering Dynamics: From Spectral to Mean Shift via Fokker-Planck*, by Katy Craig,
Nicolás García Trillos and Dejan Slepčev. Matrices go in sparse or dense, and come out as SciPy
CSR arrays. Wherever weights are taken, a `Graph` will do.
"""

from graphtide.dynamics.calculus import action, continuity, divergence, gradient, laplacian
from graphtide.dynamics.embedding import dynamic_clustering, dynamic_embedding
from graphtide.dynamics.energies import Energy
from graphtide.dynamics.evolution import evolve, steady_state
from graphtide.dynamics.flows import gradient_flow
from graphtide.dynamics.gaussian import (
    default_delta,
    default_epsilon,
    gaussian_graph,
    kernel_density,
    mean_shift,
)
from graphtide.dynamics.generators import (
    coifman_lafon_generator,
    drift_generator,
    fokker_planck_generator,
    matching_beta,
)
from graphtide.dynamics.particles import sample_particles

__all__ = [
    "Energy",
    "action",
    "coifman_lafon_generator",
    "continuity",
    "default_delta",
    "default_epsilon",
    "divergence",
    "drift_generator",
    "dynamic_clustering",
    "dynamic_embedding",
    "evolve",
    "fokker_planck_generator",
    "gaussian_graph",
    "gradient",
    "gradient_flow",
    "kernel_density",
    "laplacian",
    "matching_beta",
    "mean_shift",
    "sample_particles",
    "steady_state",
]
