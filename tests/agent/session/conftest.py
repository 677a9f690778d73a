from tests.agent.checkpoints.conftest import agent  # noqa: F401
