from tests.server.fixtures import service  # noqa: F401
