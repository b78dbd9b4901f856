from tests.interfaces.service.fixtures import service  # noqa: F401
