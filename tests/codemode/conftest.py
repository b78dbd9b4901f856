from tests.codemode.running import make  # noqa: F401
