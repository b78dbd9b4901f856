import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import httpx2
import pytest
from starlette.testclient import TestClient

from ctxmode.errors import Unavailable
from ctxmode.server.rest.app import build_app
from ctxmode.server.service import Service
from ctxmode.server.settings import ServiceSettings
from tests.server.running import Running, new_context


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("[service]\nmodes = ['nothing']", "nothing"),
        ("[service]\nprot = 1", "prot"),
        ("[modes.mine]\nhandler = 'no.such:Mode'", "no.such:Mode"),
        ("[modes.mine]\nversion = '1'", "handler"),
    ],
)
def test_a_bad_setting_stops_the_start(cli, home, settings, named):
    (home / "config.toml").write_text(settings)
    done = cli("serve", "--port", "0")
    assert done.returncode == 1 and named in done.err and len(done.err.splitlines()) == 1


def test_racing_writers_on_two_processes_lose_nothing_through_a_kill(tmp_path):
    first, second = Running(tmp_path).start(), Running(tmp_path).start()
    id = new_context(first.owner, {"type": "seen", "data": []})["id"]
    acknowledged, numbers, enough = [], itertools.count(), threading.Event()

    def keep_appending(client):
        with suppress(httpx2.TransportError):
            entity = client.get(f"/v1/contexts/{id}").json()["entities"][0]
            while True:
                write = {"data": [*entity["data"], number := next(numbers)], "version": entity["version"]}
                reply = client.put(f"/v1/contexts/{id}/entities/seen", json=write)
                if reply.status_code == 200:
                    acknowledged.append(number)
                    if len(acknowledged) >= 25:
                        enough.set()
                entity = reply.json().get("winner") or reply.json()["entities"][0]

    with ThreadPoolExecutor(32) as threads:
        writers = [threads.submit(keep_appending, one.owner) for one in (first, second) * 16]
        enough.wait(90)
        for one in (first, second):
            one.process.kill()
        for writer in writers:
            writer.result()
    first.stop(), second.stop()
    with Running(tmp_path) as restarted:
        (entity,) = restarted.owner.get(f"/v1/contexts/{id}").json()["entities"]
    assert len(acknowledged) >= 25 and set(acknowledged) <= set(entity["data"])
    assert entity["version"] == len(entity["data"]) + 1


def test_a_stop_finishes_the_requests_under_way(tmp_path):
    with Running(tmp_path) as service:
        service.owner.get("/v1/modes")

        def slowly():
            yield b"first half, "
            time.sleep(0.3)
            service.process.terminate()
            with grpc.insecure_channel(service.grpc) as channel, pytest.raises(grpc.RpcError):
                for _ in range(200):  # gRPC stops taking calls now, and not only once this one is answered
                    channel.unary_unary("/grpc.health.v1.Health/Check")(b"")
                    time.sleep(0.05)
            yield b"second half"

        assert service.owner.post("/v1/sources", content=slowly()).status_code == 201
        assert service.process.wait(30) == 0
    assert "Traceback" not in service.log.read_text()


def test_a_store_that_is_down_is_a_503_until_it_is_back(workspace, monkeypatch):
    def down(*_):
        raise Unavailable("The store is down.")

    monkeypatch.setenv("CTXMODE_TOKEN", "t")
    app = build_app(Service(workspace, ServiceSettings()))
    with TestClient(app, base_url="http://localhost", headers={"Authorization": "Bearer t"}) as client:
        path = f"/v1/contexts/{new_context(client)['id']}"

        def statuses():
            reads = [client.get(one).status_code for one in ("/healthz", "/readyz", path)]
            return [*reads, client.post("/v1/contexts", json={}).status_code]

        with monkeypatch.context() as outage:
            outage.setattr(workspace.store.part("records"), "execute", down)
            assert statuses() == [200, 503, 503, 503]
        assert statuses() == [200, 200, 200, 201]
