"""The trace that outlives an envelope, and deleting both."""

import time

import grpc
import pytest

from ctxmode import Workspace
from ctxmode.envelopes.blame import blame
from ctxmode.envelopes.client import Client
from ctxmode.envelopes.edits import write_entity
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.types import EntityWrite, NewEntity
from ctxmode.errors import Denied, NotFound
from ctxmode.server.grpc.messages import protos
from tests import servers
from tests.envelopes.test_store import DAY, ORDERS, PAYMENTS, advance, create, envelopes, put  # noqa: F401

# ruff: noqa: F811


def overwritten(envelopes, writes=1, **more):
    id = create(envelopes, {"type": "t", "data": {"intent": "secret"}, "shared": True}, **more)["id"]
    for version in range(1, writes + 1):
        put(envelopes, id, "t", {"intent": f"secret {version}"}, version, PAYMENTS)
    return id


def all_records(workspace):
    records = workspace.store.envelopes
    found = []
    for space in records.spaces():
        if space.startswith("envelope"):
            found += records.scan(space)
    return found


def sources(envelopes, id):
    return [(event.source, event.previous_source) for event in blame(envelopes, id).fields[0].history]


def test_writers_fields_and_times_outlive_the_values_by_seven_days(envelopes, workspace, advance):
    id = overwritten(envelopes, writes=100)
    living = blame(envelopes, id).fields[0].history
    advance(7 * DAY)
    found = blame(envelopes, id)
    events = found.fields[0].history
    assert found.expired and found.complete
    assert [(event.source, event.timestamp) for event in events] == [(e.source, e.timestamp) for e in living]
    assert events[1].text.endswith("over order-service's value")
    assert not any(b"secret" in record.value for record in all_records(workspace))
    advance(DAY)
    with pytest.raises(NotFound):
        blame(envelopes, id)
    assert all_records(workspace) == []


def test_an_entity_that_is_created_again_overwrites_nobody(envelopes, advance):
    id = create(envelopes, {"type": "a", "data": 1, "ttl_ms": 10}, {"type": "b", "data": 1})["id"]
    advance(20)
    put(envelopes, id, "a", 2, 0, PAYMENTS)
    advance(DAY)
    assert sources(envelopes, id) == [("order-service", None), ("payment-service", None)]


def test_an_envelope_that_began_without_a_trace_gets_one(envelopes, advance):
    envelopes.histories.keeps_traces = False
    id = overwritten(envelopes)
    envelopes.histories.keeps_traces = True
    put(envelopes, id, "t", {"intent": "again"}, 2)
    advance(DAY)
    assert sources(envelopes, id)[-1] == ("order-service", "payment-service")


def test_a_write_that_came_too_late_leaves_no_trace(envelopes, advance):
    id = overwritten(envelopes, writes=0)
    edit = write_entity(id, "t", EntityWrite(data={"intent": "late"}, version=1), PAYMENTS)

    def slowly(stored, now):
        edit.change(stored, now)
        advance(DAY)

    assert isinstance(envelopes.commit([edit._replace(change=slowly)])[0], NotFound)
    assert sources(envelopes, id) == [("order-service", None)]


def test_no_trace_is_kept_when_it_is_turned_off(workspace):
    overwritten(Envelopes(workspace, trace_days=0))
    assert len(all_records(workspace)) == 1


@pytest.mark.parametrize("wait", [0, DAY])
def test_its_creator_deletes_an_envelope_with_its_history_and_trace(envelopes, workspace, advance, wait):
    id = overwritten(envelopes, writes=100)
    advance(wait)
    with pytest.raises(Denied, match="order-service"):
        envelopes.delete(id, PAYMENTS)
    envelopes.delete(id, ORDERS)
    assert all_records(workspace) == []
    with pytest.raises(NotFound):
        envelopes.delete(id, ORDERS)


@pytest.mark.parametrize("backend", ["redis", "postgres"])
def test_the_trace_is_kept_on_every_backend(backend, home, request, require):
    if backend == "redis":
        require(servers.program("redis-server"), "Redis")
        server = servers.Redis().__enter__()
        request.addfinalizer(lambda: server.__exit__(None, None, None))
        settings = f"[store]\nredis = '{server.url}'"
    else:
        settings = f"workspace = '{request.getfixturevalue('postgres').new_database()}'"
    (home / "config.toml").write_text(settings)
    with Workspace() as workspace:
        envelopes = Envelopes(workspace)
        id = overwritten(envelopes, writes=0)
        put(envelopes, id, "t", {"intent": "secret"}, 1, ORDERS, ttl_ms=200)
        time.sleep(0.3)
        assert blame(envelopes, id).expired
        assert sources(envelopes, id) == [("order-service", None)]
        envelopes.delete(id, ORDERS)
        assert all_records(workspace) == []


def test_the_client_and_grpc_delete(service):
    with Client(service.url, service.owner_token) as client, grpc.insecure_channel(service.grpc) as channel:
        first, second = (client.create([NewEntity(type="t", data=1)]).id for _ in range(2))
        client.delete(first)
        delete = channel.unary_unary("/ctxmode.v1.Ctxmode/DeleteContext")
        login = [("authorization", f"Bearer {service.owner_token}")]
        delete(protos.ContextId(id=second).SerializeToString(), metadata=login)
        for id in (first, second):
            with pytest.raises(NotFound):
                client.blame(id)
