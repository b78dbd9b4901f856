"""One service for all the tests of a process that need no settings of their own."""

import atexit
from functools import cache

import pytest

from ctxmode import Mode, Slice
from ctxmode.settings.files import Section
from tests.server.running import Running

SETTINGS = """
[modes.shout]
handler = "tests.server.fixtures:Shout"
version = "2.1"

[service]
hosts = ["context.example.test"]
origins = ["https://app.example.test"]
max_body_mb = 1
max_upload_mb = 2
access_log = true
"""


class ShoutParams(Section, frozen=True):
    times: int = 1


class Shout(Mode[ShoutParams]):
    """Greetings, louder."""

    params = ShoutParams

    def reads(self, source):
        return source.text.startswith("hello")

    def cut(self, source, request):
        if request.question == "crash":
            raise RuntimeError(source.text)
        return Slice(source.text.upper() * request.params.times, 0, data={"times": request.params.times})


@cache
def _started(base):
    (folder := base / "shared-service").mkdir(exist_ok=True)
    running = Running(folder, SETTINGS).start()
    atexit.register(running.stop)
    return running


@pytest.fixture
def service(tmp_path_factory):
    return _started(tmp_path_factory.getbasetemp())
