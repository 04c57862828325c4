import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

from graphtide import InputError
from graphtide import dynamics as dy
from graphtide.dynamics import Energy, flows

INTERPOLATIONS = ["arithmetic", "logarithmic", "upwind"]
RANDOM = np.random.default_rng(0)
V, MASS = RANDOM.normal(size=12), RANDOM.dirichlet(np.full(12, 5))
POINT = np.eye(12)[V.argmax()]
ENERGIES = {
    "entropy": Energy.entropy(),
    "porous": Energy.porous_medium(3),
    "potential": Energy.potential(V),
    "interaction": Energy.interaction(np.subtract.outer(V, V) ** 2),
    "sum": 0.5 * Energy.entropy() + Energy.potential(V) + Energy.interaction(np.eye(12)),
}


def test_divergence_is_minus_the_adjoint_of_the_gradient(random_weights):
    w, field = random_weights(1), np.random.default_rng(1).normal(size=(12, 12))
    slope = dy.gradient(w, V)
    assert V @ dy.divergence(w, field) == pytest.approx(-(slope.toarray() * field * w).sum() / 2)
    assert_allclose(dy.divergence(w, slope), -dy.laplacian(w) @ V)
    assert_allclose(dy.laplacian(w).toarray(), np.diag(w.sum(axis=1)) - w)


@pytest.mark.parametrize("name", ENERGIES)
def test_variation_matches_central_differences(name):
    energy = ENERGIES[name]
    differences = [(energy(MASS + step) - energy(MASS - step)) / 2e-6 for step in 1e-6 * np.eye(12)]
    assert_allclose(energy.variation(MASS), differences, atol=1e-7)


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
@pytest.mark.parametrize("name", ENERGIES)
def test_energy_falls_at_the_rate_of_the_action(random_weights, name, interpolation):
    w, energy, how = random_weights(0), ENERGIES[name], {"interpolation": interpolation}
    path = dy.gradient_flow(w, energy, MASS, [0, 1e-5, 0.05, 0.1, 0.2, 0.4], **how)
    values = [energy(mass) for mass in path]
    assert (np.diff(values) < 0).all()
    assert_allclose(path.sum(axis=1), 1)
    velocity = -dy.gradient(w, energy.variation(MASS))
    rate = dy.continuity(w, MASS, velocity, **how)
    assert_allclose((path[1] - MASS) / 1e-5, rate, atol=1e-2 * np.abs(rate).max())
    assert dy.action(w, MASS, velocity, **how) == pytest.approx(-energy.variation(MASS) @ rate)


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_entropy_plus_potential_settles_at_the_gibbs_law(random_weights, interpolation):
    energy = Energy.entropy() + Energy.potential(V)
    rest = dy.gradient_flow(random_weights(0), energy, POINT, 200, interpolation=interpolation)
    assert_allclose(rest, np.exp(-V) / np.exp(-V).sum(), atol=1e-6)


@pytest.mark.parametrize("implicit_nodes", [0, 100])
def test_upwind_flow_of_a_potential_is_the_drift(random_weights, monkeypatch, implicit_nodes):
    monkeypatch.setattr(flows, "_IMPLICIT_NODES", implicit_nodes)
    w = random_weights(0)
    result = dy.gradient_flow(w, ENERGIES["potential"], POINT, 1)
    assert_allclose(result, POINT @ expm(dy.drift_generator(w, V).toarray()), atol=1e-6)
    assert result.min() >= 0
    assert (result > 0.01).sum() > 1


def test_only_arithmetic_interpolation_makes_mass_negative(random_weights):
    flow = random_weights(0), ENERGIES["potential"], MASS, 1
    lowest = [dy.gradient_flow(*flow, interpolation=how).min() for how in INTERPOLATIONS]
    assert lowest[0] < -0.01
    assert min(lowest[1:]) >= 0


def test_only_logarithmic_interpolation_keeps_a_potential_from_spreading_mass(random_weights):
    flow = random_weights(0), ENERGIES["potential"], POINT, 1
    left = [dy.gradient_flow(*flow, interpolation=how) @ POINT for how in INTERPOLATIONS]
    assert [share == 1 for share in left] == [False, True, False]


def test_only_logarithmic_interpolation_turns_entropy_into_the_heat_equation(random_weights):
    w = random_weights(0)
    heat = POINT @ expm(-0.3 * dy.laplacian(w).toarray())
    errors = [
        np.abs(dy.gradient_flow(w, Energy.entropy(), POINT, 0.3, interpolation=how) - heat).max()
        for how in INTERPOLATIONS
    ]
    assert errors[1] < 1e-6 < 0.01 < min(errors[0], errors[2])


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_only_upwind_action_depends_on_the_direction(random_weights, interpolation):
    w = random_weights(0)
    there, back = (
        dy.action(w, MASS, sign * dy.gradient(w, V), interpolation=interpolation)
        for sign in (1, -1)
    )
    assert (there == pytest.approx(back)) == (interpolation != "upwind")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"interpolation": "harmonic"}, "must be one of"),
        ({"energy": np.sum}, "build it from Energy"),
        ({"mass": [MASS, MASS]}, "one distribution at a time"),
        ({"t": [1, 0.5]}, "increasing times"),
        ({"energy": Energy.potential([1, 2])}, "one per node"),
        ({"energy": Energy.interaction(np.eye(2))}, "one column per node"),
    ],
)
def test_bad_input_is_explained(random_weights, change, message):
    arguments = {"energy": Energy.entropy(), "mass": MASS, "t": 1} | change
    with pytest.raises(InputError, match=message):
        dy.gradient_flow(random_weights(0), **arguments)


def test_energies_add_up_from_zero_and_name_their_terms():
    total = sum([2 * ENERGIES["entropy"], ENERGIES["porous"], ENERGIES["potential"]], Energy())
    assert total(MASS) == pytest.approx(MASS @ (2 * np.log(MASS) + MASS**2 / 2 + V))
    assert repr(total) == "<Energy: 2 entropy + 1 porous_medium(3) + potential>"
