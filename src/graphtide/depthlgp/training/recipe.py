"""The settings of training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """How a model is shaped and trained. A rate of zero freezes its parameters."""

    # The model
    layers: tuple[int, ...] = (64,)
    linear: bool = True  # Whether g has the matrix W and the gain s.
    reads_inputs: bool = True  # Whether the network reads a newcomer's inputs beside z.
    reads_roles: bool = True
    keeps_latent: bool = False  # Whether an added node's h is z, or its standardised vector.
    weights_per_dimension: bool = False
    strengths_per_dimension: bool = True
    eta: float = 2.0
    zeta: float = 0.2
    feature_pull: float = 3.0
    role_pull: float = 0.5
    prior: tuple[float, float, float] = (1.0, -0.25, 0.0)

    # The samples. A step averages one from each shard, and shards run on separate threads.
    steps: int = 120
    shards: int = 2
    hidden_nodes: int = 500
    hidden_share: float = 0.08  # The most of a small graph that one sample hides.
    most_dropped: float = 0.5  # Each hidden node loses a share of its edges up to this.
    blank_share: float = 0.1  # Of the hidden nodes with features, this share hides them too,
    bare_share: float = 0.1  # this share shows no edge, for the confidence's sake,
    single_share: float = 0.25  # and this share shows one.
    subgraphs: int = 0  # If not 0, a sample is this many of the paper's subgraphs instead,
    walk_nodes: int = 4  # each of which hides a walk of this length,
    far_share: float = 0.5  # and has fewer two-step nodes than this share of its one-step nodes.

    # The weight of each loss
    cosine_loss: float = 2.0
    squared_loss: float = 0.2
    choice_loss: float = 0.03
    ranking_loss: float = 0.0

    # The optimiser. An embedder has seen the hidden nodes, so their vectors have left traces in
    # their neighbours', above all in those of low degree. Real newcomers leave none. A slow prior
    # and fixed latent states keep the model from learning those traces.
    network_rate: float = 0.004
    network_decay: float = 0.008
    strength_rate: float = 0.05
    prior_rate: float = 0.002
    pull_rate: float = 0.05
    role_rate: float = 0.02
    map_rate: float = 0.008
    latent_rate: float = 0.0
    weight_rate: float = 0.0


RECIPES = {
    "vectors": Recipe(),
    "links": Recipe(
        keeps_latent=True,  # Its vectors are not like the embedder's.
        most_dropped=0.9,
        cosine_loss=0.0,
        squared_loss=0.05,
        choice_loss=0.1,
        ranking_loss=4.0,
        prior_rate=0.05,
    ),
}

# Algorithm 2 of the paper. It gives no rates or number of steps, so those are ours.
PAPER = Recipe(
    linear=False,
    reads_inputs=False,
    keeps_latent=True,
    weights_per_dimension=True,
    eta=1.0,
    zeta=0.1,
    prior=(1.0, 0.0, 0.0),
    steps=100,
    subgraphs=8,
    cosine_loss=0.0,
    squared_loss=1.0,
    choice_loss=0.0,
    network_rate=0.003,
    network_decay=0.0,
    prior_rate=0.0,
    latent_rate=0.007,
    weight_rate=0.05,
)

# node2vec++, whose trainer brings its own loss. Its starting vectors have seen the hidden nodes
# too, so the kernel learns slowly. Its walks ignore roles, and so does it.
SKIP_GRAM = Recipe(
    reads_roles=False,
    keeps_latent=True,
    steps=100,
    strength_rate=0.01,
    latent_rate=0.02,
    weight_rate=0.004,
)
