"""Two service processes behind nginx, under load, while their parts fail."""

import signal
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import count

import httpx2
import pytest

from tests import servers
from tests.server.running import OWNER_TOKEN, Running, nginx


@contextmanager
def deployment(require, folder, settings):
    """Yields the processes and nginx's URL. The nginx settings are the ones that the docs ship."""
    with ExitStack() as stack:
        processes = [Running(folder / name) for name in "ab" if not (folder / name).mkdir()]
        for process in processes:
            (process.home / "config.toml").write_text(settings)
            stack.enter_context(process)
        site = (servers.ROOT / "deploy" / "nginx.conf").read_text()
        for name, process in zip("ab", processes, strict=True):
            site = site.replace(f"ctxmode-{name}:7420", process.url.removeprefix("http://"))
        yield processes, stack.enter_context(nginx(require, folder, site))


class Load:
    """Clients that each write an envelope and a text, and read both back at once."""

    def __init__(self, url):
        headers = {"Authorization": f"Bearer {OWNER_TOKEN}"}
        self.client = httpx2.Client(base_url=url, headers=headers, timeout=60)
        self.statuses, self.envelopes, self.texts, self.stale = Counter(), [], [], []
        self._numbers, self._done = count(), threading.Event()
        self._threads = [threading.Thread(target=self._run) for _ in range(3)]

    def _post(self, path, body):
        reply = self.client.post(path, json=body)
        self.statuses[reply.status_code] += 1
        return reply.json() if reply.is_success else None

    def _run(self):
        while not self._done.wait(0.01) and (number := next(self._numbers)) < 20_000:
            entity = {"type": "order", "data": {"number": number}, "source": "shop"}
            if created := self._post("/v1/contexts", {"entities": [entity]}):
                self.envelopes.append(created["id"])
            if self._post("/v1/texts", {"texts": [{"id": str(number), "text": f"ticket {number}"}]}):
                self.texts.append(str(number))
                found = self._post("/v1/search", {"query": str(number)})
                if found and [hit["id"] for hit in found["hits"]] != [str(number)]:
                    self.stale.append(number)

    def goes_on(self):
        """Wait for a run of requests that all succeed."""

        def is_steady():
            failed, done = self.failures(), len(self.envelopes)
            servers.eventually(lambda: len(self.envelopes) > done + 15 or self.failures() > failed)
            return self.failures() == failed

        servers.eventually(is_steady)

    def failures(self):
        return sum(times for status, times in list(self.statuses.items()) if status >= 400)

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()


@pytest.fixture
def database(require):
    require(servers.program("initdb"), "PostgreSQL")
    with servers.Postgres() as server:
        yield server


def test_a_killed_process_and_a_crashed_postgres_lose_nothing(require, tmp_path, database):
    with deployment(require, tmp_path, f"workspace = '{database.url()}'") as (processes, url):
        with Load(url) as load:
            load.goes_on()
            assert load.failures() == 0
            processes[0].process.kill()
            load.goes_on()
            database.stop()
            servers.eventually(lambda: load.statuses[503] > 10)
            refusal = load.client.post("/v1/search", json={"query": "ticket"})
            assert "PostgreSQL" in refusal.json()["message"]
            database.start()
            load.goes_on()
        assert set(load.statuses) <= {200, 201, 503} and load.stale == []
        assert {load.client.get(f"/v1/contexts/{one}").status_code for one in load.envelopes} == {200}
        kept = load.client.post("/v1/search", json={"query": "ticket", "limit": 1000}).json()["hits"]
        assert set(load.texts[:900]) <= {hit["id"] for hit in kept}


def test_a_redis_cluster_master_fails_over(require, tmp_path, database):
    require(servers.program("redis-server"), "Redis")
    with servers.RedisCluster() as cluster:
        settings = f"workspace = '{database.url()}'\n[store]\nredis = '{cluster.url}'\nredis_cluster = true"
        with deployment(require, tmp_path, settings) as (_, url), Load(url) as load:
            load.goes_on()
            before = list(load.envelopes)
            load.goes_on()
            cluster.nodes[0].stop(signal.SIGKILL)  # the very node that the settings name
            servers.eventually(lambda: load.statuses[503])
            servers.eventually(
                lambda: all(load.client.get(f"/v1/contexts/{one}").is_success for one in before)
            )
            load.goes_on()
        assert set(load.statuses) <= {200, 201, 503} and load.stale == []
