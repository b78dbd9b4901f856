"""Several processes, and the command line, on one workspace."""

import asyncio
import time
from contextlib import suppress

import pytest

from ctxmode import Workspace
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.types import FRESH_SECONDS, ID, NewEnvelope, Writer
from ctxmode.errors import Expired
from ctxmode.server.service import Service
from ctxmode.server.settings import ServiceSettings
from tests.server.running import Running, new_context, upload


def test_processes_on_postgres_share_all_that_an_export_then_moves(postgres, tmp_path):
    (tmp_path / "shared").mkdir(), (tmp_path / "moved").mkdir()
    first, second, moved = (Running(tmp_path / name) for name in ("shared", "shared", "moved"))
    (first.home / "config.toml").write_text(f"workspace = '{postgres.new_database()}'")
    token = first.cli("token", "create", "--tenant", "shop", "--service", "orders").stdout.strip()
    with first, second:
        one, other = first.client(token), second.client(token)
        path = "/v1/contexts/" + new_context(one, {"type": "intent", "data": "cancel"})["id"]
        assert other.put(f"{path}/entities/intent", json={"data": "query", "version": 1}).status_code == 200
        first.owner.post("/v1/keys", headers={"X-Ctxmode-Tenant": "shop"})
        envelope, blame = one.get(path).json(), other.get(f"{path}/blame").json()
        assert other.post("/v1/verify", json=envelope).status_code == 204
        assert other.get("/v1/keys").json()["keys"][0]["id"] == envelope["key_id"]

        handle = upload(one, "运费由买家承担".encode())
        assert other.post("/v1/search", json={"query": "运费"}).json()["hits"]
        assert first.cli("export", tmp_path / "backup").returncode == 0
        assert first.cli("remove", "--tenant", "shop", "--everything").returncode == 0
        assert other.get(path).status_code == 404
        assert other.post("/v1/search", json={"query": "运费"}).json()["hits"] == []

    assert moved.cli("import", tmp_path / "backup").returncode == 0
    with moved:
        client = moved.client(token)
        assert (client.get(path).json(), client.get(f"{path}/blame").json()) == (envelope, blame)
        assert client.post("/v1/slices", json={"source": handle}).json()["text"] == "运费由买家承担"


def test_an_import_under_a_running_service_replaces_its_keys(workspace, tmp_path):
    running = Envelopes(workspace)
    running.create(NewEnvelope(), Writer())
    with Workspace(tmp_path / "other") as other:
        served = Envelopes(other).create(NewEnvelope(), Writer())
        other.export(tmp_path / "backup")
    workspace.import_(tmp_path / "backup", replace=True)
    time.sleep(FRESH_SECONDS)
    assert running.read(ID.search(served.decode())[0]) == served


def test_retention_is_applied_once_a_day_among_processes(home, tmp_path):
    (home / "config.toml").write_text("[retention]\ndays = 0.000003")  # a quarter of a second
    services = [Service(Workspace(tmp_path / "store"), ServiceSettings()) for _ in range(2)]
    shop = Workspace(tmp_path / "store", tenant="shop")  # which neither service has opened

    def survives_a_sweep():
        handle = shop.capture(f"output at {time.time()}").handle
        time.sleep(0.3)
        for service in services:
            asyncio.run(service.sweep())
        with suppress(Expired):
            return bool(shop.slice(handle))
        return False

    try:
        assert not survives_a_sweep()
        assert survives_a_sweep()
        turn = services[0].root.store.records.get("service", "gc")
        assert turn.expires == pytest.approx(time.time() + 86_400, abs=120)
    finally:
        for service in services:
            service.close()
