import pytest


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One folder for compiled policies, so that each test need not compile its own."""
    return tmp_path_factory.mktemp("cache")
