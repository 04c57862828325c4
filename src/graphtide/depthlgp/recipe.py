"""The settings of training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """How a model is shaped and trained. A rate of zero freezes its parameters."""

    steps: int = 80
    shards: int = 2
    hidden_nodes: int = 500
    hidden_share: float = 0.08
    most_dropped: float = 0.5
    grouped_share: float = 0.5
    group_reach: float = 1.5
    group_steps: int = 2
    group_cap: int = 6
    edge_cap: int = 128
    second_cap: int = 24

    layers: tuple[int, ...] = (64,)
    linear: bool = True
    keeps_latent: bool = False
    eta: float = 2.0
    zeta: float = 0.2
    prior: tuple[float, float, float] = (1.0, -0.25, 0.0)
    weights_per_dimension: bool = False
    strengths_per_dimension: bool = True

    cosine_loss: float = 2.0
    squared_loss: float = 0.2
    link_loss: float = 0.05
    temperature: float = 10.0
    strangers: int = 256

    network_rate: float = 0.003
    scalar_rate: float = 0.05
    latent_rate: float = 0
    weight_rate: float = 0
    decay: float = 0.0
    orphans: float = 0.7
    gamma: float = 0
    soft: float = 0
    noise: float = 0
    use: tuple = tuple(range(16))
    prior_rate: float = 0.005


RECIPES = {
    "vectors": Recipe(),
    "links": Recipe(
        cosine_loss=0, squared_loss=0.05, link_loss=1, most_dropped=0.9, latent_rate=0, weight_rate=0
    ),
}
