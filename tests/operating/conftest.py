import pytest

from tests.operating.reactor import Reactor, fit, history


@pytest.fixture(scope="session")
def reactor_model():
    return fit(history(0, 60), Reactor(), model="residual")
