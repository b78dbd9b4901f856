import json
import re
import time

import pytest

from ctxmode import Workspace
from ctxmode.envelopes.blame import blame
from ctxmode.envelopes.edits import write_entity
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.tree import tree
from ctxmode.envelopes.types import EntityWrite, Forged, NewEntity, NewEnvelope, Stale, Writer
from ctxmode.errors import BadInput, Conflict, Denied, Expired, NotFound, TooLarge
from ctxmode.store.records import Write

ORDERS, PAYMENTS, DAY = Writer("order-service", False), Writer("payment-service", False), 86_400_000


@pytest.fixture
def envelopes(workspace):
    return Envelopes(workspace)


@pytest.fixture
def advance(monkeypatch):
    now = [time.time_ns()]
    monkeypatch.setattr(time, "time_ns", lambda: now[0])
    monkeypatch.setattr(time, "time", lambda: now[0] / 1e9)
    return lambda ms: now.__setitem__(0, now[0] + ms * 10**6)


def create(envelopes, *entities, writer=ORDERS, **more):
    return json.loads(envelopes.create(NewEnvelope([NewEntity(**one) for one in entities], **more), writer))


def put(envelopes, id, type, data, version, writer=ORDERS, **more):
    return json.loads(envelopes.write(id, type, EntityWrite(data=data, version=version, **more), writer))


def data(envelopes, id):
    return {entity["type"]: entity["data"] for entity in json.loads(envelopes.read(id))["entities"]}


def test_the_server_sets_ids_times_versions_and_sources(envelopes):
    made = create(envelopes, {"type": "order", "data": 1, "version": 7, "timestamp": 5})
    (order,) = made["entities"]
    assert re.fullmatch("mcx-[0-9a-f]{32}", made["id"])
    assert (made["ttl_ms"], made["parent_id"], order["version"], order["source"]) == (
        300_000,
        None,
        1,
        "order-service",
    )
    assert abs(order["timestamp"] - time.time() * 1000) < 60_000
    with pytest.raises(BadInput, match="same `type`"):
        create(envelopes, {"type": "a", "data": 1}, {"type": "a", "data": 2})


def test_a_profile_outlives_an_order_and_the_envelope_lives_as_long_as_the_last(envelopes, advance):
    entities = [
        {"type": "profile", "data": "p", "ttl_ms": DAY},
        {"type": "order", "data": "o", "ttl_ms": 600_000},
    ]
    id = create(envelopes, *entities, {"type": "intent", "data": "i"})["id"]
    advance(300_000)
    assert data(envelopes, id) == {"profile": "p", "order": "o"}
    advance(300_000)
    assert data(envelopes, id) == {"profile": "p"}
    assert [one.type for one in blame(envelopes, id).fields] == ["profile"]
    served = json.loads(envelopes.read(id))
    advance(DAY)
    with pytest.raises(NotFound):
        envelopes.read(id)
    with pytest.raises(NotFound):
        put(envelopes, id, "order", "late", 0)
    with pytest.raises(Expired):
        envelopes.verify(served)


def test_a_write_renews_its_entity_and_an_expired_one_starts_afresh(envelopes, advance):
    id = create(
        envelopes, {"type": "a", "data": "old", "ttl_ms": 100}, {"type": "b", "data": 1}, ttl_ms=1000
    )["id"]
    advance(900)
    put(envelopes, id, "b", 2, 1)
    advance(900)
    assert data(envelopes, id) == {"b": 2}
    put(envelopes, id, "a", "new", 0, PAYMENTS)
    with pytest.raises(Stale):
        put(envelopes, id, "a", "read before it expired", 1, PAYMENTS)
    assert "old" not in repr(blame(envelopes, id))


def test_a_stale_write_names_the_winner_and_the_fields(envelopes):
    id = create(
        envelopes, {"type": "t", "data": {"user_intent": "cancel", "a": {"b": 1, "c": 2}}, "shared": True}
    )["id"]
    put(envelopes, id, "t", {"user_intent": "query", "a": {"b": 1, "c": 2}}, 1, PAYMENTS)
    with pytest.raises(Stale, match=r"payment-service wrote version 2 of t at 20\d\d-") as refused:
        put(envelopes, id, "t", {"user_intent": "cancel", "a": {"b": True, "c": 2}}, 1)
    assert (sorted(refused.value.fields), refused.value.current.source) == (
        ["a.b", "user_intent"],
        "payment-service",
    )


def test_only_what_is_shared_can_be_written_by_others(envelopes):
    id = create(envelopes, {"type": "own", "data": 1}, {"type": "open", "data": 1, "shared": True})["id"]
    for type, more in [
        ("own", {}),
        ("own", {"shared": True}),
        ("open", {"shared": False}),
        ("open", {"ttl_ms": 1}),
        ("open", {"source": "order-service"}),
    ]:
        with pytest.raises(Denied):
            put(envelopes, id, type, 2, 1, PAYMENTS, **more)
    with pytest.raises(Denied):
        create(envelopes, {"type": "own", "data": 2}, writer=PAYMENTS, parent_id=id)
    written = put(envelopes, id, "open", 2, 1, PAYMENTS)["entities"][1]
    assert (written["source"], written["owner"], written["shared"]) == (
        "payment-service",
        "order-service",
        True,
    )
    assert put(envelopes, id, "own", 3, 1, Writer(), source="support")["entities"][0]["source"] == "support"


def test_blame_follows_each_field_through_a_long_history_and_into_a_child(envelopes):
    id = create(
        envelopes, {"type": "t", "data": {"user_intent": "cancel", "n": 0, "gone": 1}, "shared": True}
    )["id"]
    edits = [
        write_entity(id, "t", EntityWrite(data={"user_intent": "cancel", "n": n}, version=n), PAYMENTS)
        for n in range(1, 301)
    ]
    for start in range(0, 300, 50):
        envelopes.commit(edits[start : start + 50])
    child = create(
        envelopes, {"type": "t", "data": {"user_intent": "query", "n": 300}}, writer=PAYMENTS, parent_id=id
    )
    found = blame(envelopes, child["id"])
    histories = {one.field: one.history for one in found.fields}
    assert found.complete and [event.value for event in histories["n"]] == list(range(301))
    assert re.fullmatch(
        r"payment-service set user_intent=query at \S+Z, over order-service's cancel",
        histories["user_intent"][-1].text,
    )
    assert histories["gone"][-1].removed
    assert len(envelopes.load(id).history.changes) < 100


def test_history_lasts_as_long_as_an_envelope_that_needs_it_and_little_longer(envelopes, workspace, advance):
    id = create(envelopes, {"type": "t", "data": {"first": "x" * 5000, "n": 0}}, ttl_ms=DAY)["id"]
    for version in range(1, 6):
        advance(DAY - 1000)
        if version == 3:
            id = create(envelopes, parent_id=id)["id"]
        put(envelopes, id, "t", {"first": "x" * 5000, "n": version}, version)
    create(envelopes, {"type": "t", "data": 1, "ttl_ms": 1}, parent_id=id)  # a short life shortens no other's
    advance(DAY - 1000)
    assert blame(envelopes, id).complete
    advance(3_600_000)
    assert workspace.store.envelopes.scan("envelope-history") == []


def test_blame_never_prints_control_characters(envelopes):
    id = create(envelopes, {"type": "t", "data": {"a\nb": "\x1b[2J"}})["id"]
    assert blame(envelopes, id).fields[0].history[0].text.isprintable()


def test_branches_never_mix_and_roll_back_skips_the_abandoned(envelopes):
    root = create(envelopes, {"type": "cart", "data": "empty"})["id"]
    left, right = (create(envelopes, parent_id=root)["id"] for _ in range(2))
    put(envelopes, left, "cart", "shoes", 1)
    put(envelopes, root, "cart", "later", 1)
    assert [data(envelopes, id)["cart"] for id in (root, left, right)] == ["later", "shoes", "empty"]
    leaf = create(envelopes, parent_id=left)["id"]
    assert [json.loads(envelopes.roll_back(id))["id"] for id in (leaf, left, leaf)] == [left, root, root]
    with pytest.raises(Conflict):
        envelopes.roll_back(root)
    family = tree(envelopes, leaf)
    assert family.root == root
    assert {one.id: (one.children, one.abandoned) for one in family.branches} == {
        root: ([left, right], False),
        left: ([leaf], True),
        right: ([], False),
        leaf: ([], True),
    }


def test_an_altered_envelope_or_record_is_refused(envelopes, workspace):
    served = create(envelopes, {"type": "order", "data": {"total": 100}})
    for altered in (
        json.loads(json.dumps(served).replace('"total": 100', '"total": 1')),
        *(
            served | change
            for change in ({"expires_at": 2**50}, {"entities": []}, {"extra": 1}, {"signature": "é"})
        ),
        {},
    ):
        with pytest.raises(Forged):
            envelopes.verify(altered)
    records, other = workspace.store.envelopes, create(envelopes)["id"]
    value = records.get("envelopes", served["id"]).value
    records.put(
        Write("envelopes", other, value), Write("envelopes", served["id"], value.replace(b"100", b"999"))
    )
    for id in (other, served["id"]):
        with pytest.raises(Forged):
            envelopes.read(id)


def test_keys_rotate_by_request_and_by_age(envelopes, workspace, advance):
    old = create(envelopes)
    Envelopes(workspace).ring.rotate()
    time.sleep(0.5)
    assert json.loads(envelopes.read(old["id"]))["key_id"] != old["key_id"]
    envelopes.verify(old)
    (only,) = envelopes.ring.rotate(revoke=True)
    with pytest.raises(Forged):
        envelopes.verify(old)
    advance(31 * DAY)
    assert Envelopes(workspace).ring.current()[1:] == [only]


def test_a_refused_write_changes_nothing_and_spares_its_batch(envelopes):
    id = create(envelopes, {"type": "a", "data": 1})["id"]
    writes = [
        EntityWrite(data="x" * 300_000, version=1),
        EntityWrite(data=2, version=1),
        EntityWrite(data=3, version=1),
    ]
    results = envelopes.commit([write_entity(id, "a", write, ORDERS) for write in writes])
    assert [type(result) for result in results] == [TooLarge, bytes, Stale]
    assert data(envelopes, id) == {"a": 2}


def test_a_write_that_is_sent_again_is_made_once_and_does_not_lose_to_itself(envelopes):
    id = create(envelopes, {"type": "n", "data": 0})["id"]

    def sent(key, value=1):
        return type(
            envelopes.commit([write_entity(id, "n", EntityWrite(data=value, version=1), ORDERS, key)])[0]
        )

    assert sent("mine") is bytes
    for version in range(2, 100):
        put(envelopes, id, "n", version, version)
    assert [sent("mine"), sent("another's"), sent(""), sent("mine", 7)] == [bytes, Stale, Stale, Stale]
    assert data(envelopes, id) == {"n": 99}


def test_a_write_that_is_sent_again_stands_whatever_became_of_its_entity(envelopes):
    id = create(envelopes, {"type": "n", "data": 0, "shared": True})["id"]
    shared = write_entity(id, "n", EntityWrite(data=1, version=1), PAYMENTS, "key")
    brief = write_entity(id, "code", EntityWrite(data=1, ttl_ms=1), ORDERS, "key")
    envelopes.commit([shared, brief])
    envelopes.write(id, "n", EntityWrite(data=2, version=2, shared=False), ORDERS)
    time.sleep(0.005)
    for served in envelopes.commit([shared, brief]):
        assert [(one["type"], one["data"]) for one in json.loads(served)["entities"]] == [("n", 2)]
    anothers = write_entity(id, "n", EntityWrite(data=1, version=1), ORDERS, "key")
    assert type(envelopes.commit([anothers])[0]) is Stale


def test_a_write_by_another_process_is_never_overwritten(envelopes):
    id = create(envelopes, {"type": "a", "data": 1})["id"]
    edit = write_entity(id, "a", EntityWrite(data=2, version=1), ORDERS)

    def interrupted(stored, now):
        if "b" not in stored.entities:
            with Workspace() as elsewhere:
                put(Envelopes(elsewhere), id, "b", "theirs", 0)
        edit.change(stored, now)

    envelopes.commit([edit._replace(change=interrupted)])
    assert data(envelopes, id) == {"a": 2, "b": "theirs"}
