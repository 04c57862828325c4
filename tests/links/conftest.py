import pytest

from tests.links.shops import fit, shop


@pytest.fixture(scope="session")
def small():
    """A shop that is too small to train on."""
    return fit(shop())


@pytest.fixture(scope="session")
def log():
    return shop(users=420, items=300, basket=7)


@pytest.fixture(scope="session")
def trained(log):
    return fit(log)
