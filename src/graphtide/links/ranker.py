"""All that `fit` learns about links, as the plain data that a model stores."""

from dataclasses import dataclass, field

import numpy as np

from graphtide._core.arrays import Keys, Labels
from graphtide.data.reading import Prefixes
from graphtide.depthlgp.state.current import Current
from graphtide.depthlgp.state.snapshot import Part
from graphtide.depthlgp.state.state import State
from graphtide.links.scorer import Scorer
from graphtide.links.signals.census import usual_pace
from graphtide.links.signals.columns import Columns
from graphtide.links.signals.rules import Rules, learn_rules
from graphtide.links.signals.sides import SOURCES, TARGETS, UNKNOWN, evident_sides

PART, SIDES = "ranker", "side"
_SIDE_NAMES = {UNKNOWN: "all", SOURCES: "sources", TARGETS: "targets"}

# Where training starts, and what serves a graph that is too small to learn from.
_TWO_SIDED = Scorer.rule(
    -8.0, far_walk=0.3, far_likeness=0.4, far_recent=0.2, degree=0.1, trend=0.3, content=1.0
)
_ONE_SIDED = Scorer.rule(
    -10.0,
    far_walk=0.3,
    far_likeness=0.3,
    near_rare=0.4,
    resource_allocation=0.5,
    degree=0.1,
    trend=0.3,
    own_content=1.0,
)
_WITH_ROLES = Scorer.rule(
    -12.0,
    far_likeness=0.3,
    far_any_role=0.1,
    near_rare=0.1,
    rules=0.3,
    best_rule=0.6,
    direct_rule=0.9,
    role_degree=0.5,
    trend=0.3,
    own_content=1.0,
)
_COLD = Scorer.rule(-9.0, own_content=3.0, content=4.0, nearest_content=1.0, latent=1.0)


def scorer_name(side: int, *, cold: bool) -> str:
    return _SIDE_NAMES[side] + "_cold" * cold


@dataclass(frozen=True)
class Ranker:
    """``initials`` are the starts of ids that tell a side, as `evident_sides` gives them."""

    two_sided: bool
    initials: Keys
    pace: float
    rules: Rules
    scorers: dict[str, Scorer] = field(default_factory=dict)

    def prior(self, *, cold: bool = False) -> Scorer:
        if cold or len(self.rules.keys):
            return _COLD if cold else _WITH_ROLES
        return _TWO_SIDED if self.two_sided else _ONE_SIDED

    def scorer(self, side: int, *, cold: bool = False) -> Scorer:
        """Return the scorer for nodes of a side: of candidates with edges, or of ``cold`` ones."""
        return self.scorers.get(scorer_name(side, cold=cold)) or self.prior(cold=cold)

    def to_part(self) -> Part:
        values = {
            "two_sided": self.two_sided,
            "pace": self.pace,
            "signals": list(Columns._fields),
            "scorers": list(self.scorers),
        }
        arrays = {"initials": self.initials, "rules": self.rules.keys, "trust": self.rules.trust}
        for name, (linear, bounds, hidden, output) in self.scorers.items():
            layers = {"linear": linear, "bounds": bounds, "hidden": hidden, "output": output}
            arrays |= {f"{name}_{key}": layer for key, layer in layers.items()}
        return Part(values, arrays)

    @classmethod
    def from_part(cls, part: Part) -> "Ranker":
        """Scorers that were trained on other signals than today's are left out."""
        values, arrays = part.values, part.arrays
        scorers = {
            name: Scorer.of(
                *(arrays[f"{name}_{key}"] for key in ("linear", "bounds", "hidden", "output"))
            )
            for name in values["scorers"]
            if values["signals"] == list(Columns._fields)
        }
        rules = Rules(arrays["rules"], arrays["trust"])
        return cls(values["two_sided"], arrays["initials"], values["pace"], rules, scorers)


def declared_sides(state: State) -> Prefixes | None:
    """Return the prefixes of a two-sided model. Two empty ones declare one kind of node."""
    prefixes = state.reading.prefixes
    return prefixes if prefixes and any(prefixes) else None


def survey(state: State, seed: int) -> tuple[Ranker, Labels | None]:
    """Return a ranker without trained scorers for a snapshot's graph, and its evident sides."""
    table, reading = state.edges.current().base, state.reading
    evident = (
        None
        if reading.prefixes
        else evident_sides(Current.of(table), state.ids.base, reading.source_share)
    )
    sides, initials = evident or (None, np.zeros(0, np.int64))
    pace = usual_pace(table.last_times if len(table.last_times) else table.first_times)
    rules = learn_rules(table, reading, np.random.default_rng(seed))
    return Ranker(bool(declared_sides(state) or evident), initials, pace, rules), sides
