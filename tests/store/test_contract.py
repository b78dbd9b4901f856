"""What every backend must do alike."""

import multiprocessing
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ctxmode import Workspace
from ctxmode.errors import Conflict, Expired, NotFound, Unavailable, Unreadable
from ctxmode.settings.files import Settings
from ctxmode.store.records import Write
from ctxmode.types import Metadata
from tests import servers

WORDS = ["refund", "parcel", "invoice", "courier", "damaged", "运费", "退货", "发票", "快递", "承担", "late"]


def texts(count, seed=0):
    chance = random.Random(seed)
    return [
        {
            "id": f"t{n}",
            "text": " ".join(chance.choices(WORDS, k=chance.randint(3, 30))),
            "fields": {"odd": n % 2},
        }
        for n in range(count)
    ]


def stored_bytes(folder):
    return b"".join(
        file.read_bytes() for file in Path(folder).rglob("*.db*") if not file.name.endswith("-shm")
    )


def test_bytes_round_trip_and_handles_outlive_the_workspace_object(location):
    contents = [b"", b"\xff\xfe\0\1" * 999, "中文\r\n".encode("gbk"), random.Random(1).randbytes(3 << 20)]
    with Workspace(location) as workspace:
        handles = [workspace.capture(content).handle for content in contents]
    with Workspace(location) as workspace:
        assert [workspace.cat(handle) for handle in handles] == contents
        with pytest.raises(NotFound, match="No source"):
            workspace.cat("ctx:aaaaaaaaaaa")


def test_order_and_scores_are_equal_on_both_backends_however_the_index_was_built(postgres, tmp_path, project):
    with Workspace(tmp_path / "at-once") as embedded, Workspace(postgres.new_database()) as shared:
        embedded.add_texts(texts(300))
        for start in range(0, 300, 37):
            shared.add_texts([*texts(300)[start : start + 37], {"id": "extra", "text": f"refund {start}"}])
            shared.search("refund")
        shared.remove("extra")
        for question in ("refund for a damaged parcel", "运费谁承担", "late odd=1", "票"):
            found = [[(h.id, h.score) for h in w.search(question, 40)] for w in (embedded, shared)]
            assert len(found[0]) == 40
            assert found[0] == found[1]


def test_another_process_sees_each_write_at_once(location):
    with Workspace(location) as writer, Workspace(location) as reader:
        for word in ("alpha", "bravo", "charlie"):
            writer.add_texts([{"id": "one", "text": word}])
            assert [hit.text for hit in reader.search("alpha bravo charlie")] == [word]
        handle = reader.open(reader.search("charlie")[0].handle).handle
        writer.remove("one")
        assert reader.search("charlie") == []
        with pytest.raises(NotFound):
            reader.slice(handle)


def test_tenants_share_nothing(location):
    with Workspace(location, tenant="Acme") as acme, Workspace(location, tenant="acme") as other:
        [handle] = acme.add_texts([{"id": "a", "text": "refund policy"}])
        score = acme.search("refund")[0].score
        other.add_texts(texts(50))
        assert acme.search("refund")[0].score == score
        assert other.search("policy") == []
        with pytest.raises(NotFound):
            other.slice(handle)
        acme.store.records.put(Write("notes", "k", b"v"))
        acme.clear()
        assert (acme.search("refund"), acme.store.records.get("notes", "k")) == ([], None)
        assert other.search("refund")
    with Workspace(location) as root:
        assert root.store.tenants() == ["Acme", "acme"]


WRITER = """
import sys, ctxmode
with ctxmode.Workspace(sys.argv[1]) as workspace:
    for number in range(int(sys.argv[3])):
        name = f"{sys.argv[2]}x{number}"
        print(workspace.add_texts([{"id": name, "text": f"shared {name} " + "filler " * 200}])[0], flush=True)
        if number % 3 == 0:
            assert workspace.search(name)[0].id == name
"""


def start_writer(location, name, count):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER, location, name, str(count)], stdout=-1, stderr=-1, text=True
    )


def test_eight_processes_write_at_once(location):
    writers = [start_writer(location, f"w{number}", 12) for number in range(8)]
    assert [writer.communicate()[1] for writer in writers] == [""] * 8
    with Workspace(location) as workspace:
        assert len({hit.id for hit in workspace.search("shared", 500)}) == 96


def test_a_kill_loses_nothing_that_was_acknowledged(location):
    acknowledged = []
    for round_ in range(3):
        with start_writer(location, f"k{round_}", 100_000) as writer:
            acknowledged += [writer.stdout.readline().strip() for _ in range(10 + round_)]
            writer.kill()
            acknowledged += writer.stdout.read().split()
    with Workspace(location) as workspace:
        assert all(workspace.cat(handle).startswith(b"shared") for handle in acknowledged)
        assert set(acknowledged) <= {hit.handle for hit in workspace.search("shared", 5000)}


def test_retention_spares_what_was_added_and_explains_what_expired(location):
    with Workspace(location) as workspace:
        output = workspace.capture(b"build output", Metadata("make all", "run:1")).handle
        workspace.add_texts([{"id": "manual", "text": "build manual"}])
    with Workspace(location, settings=Settings({"retention": {"days": 0}})) as workspace:
        assert workspace.gc().expired == 1
        with pytest.raises(Expired, match="Run the command again: make all"):
            workspace.slice(output)
        assert [hit.id for hit in workspace.search("build")] == ["manual"]


def test_retention_by_size_drops_the_oldest(location):
    with Workspace(location, settings=Settings({"retention": {"max_mb": 1}})) as workspace:
        handles = [workspace.capture(bytes([65 + number]) * 400_000).handle for number in range(4)]
        assert [workspace.store.sources.has(handle) for handle in handles] == [False, False, True, True]


def test_the_archive_takes_what_is_unused_and_still_serves_it(location, tmp_path, monkeypatch):
    settings = Settings({"archive": {"location": str(tmp_path / "cold")}})
    with Workspace(location, settings=settings) as workspace:
        old, _ = workspace.add_texts(
            [{"id": "old", "text": "zebra tariff"}, {"id": "used", "text": "lion tariff"}]
        )
        now = time.time()
        monkeypatch.setattr(time, "time", lambda: now + 20 * 86400)
        workspace.search("lion")
        monkeypatch.setattr(time, "time", lambda: now + 31 * 86400)
        assert workspace.gc().archived == 1
        assert [hit.id for hit in workspace.search("tariff")] == ["used"]
        assert {hit.id for hit in workspace.search("tariff", all=True)} == {"old", "used"}
        assert workspace.slice(old).text == "zebra tariff"
        assert b"zebra" in stored_bytes(tmp_path / "cold")
        assert b"zebra" not in stored_bytes(tmp_path / "workspace")

        workspace.add_texts([{"id": "old", "text": "zebra tariff"}])
        assert [hit.id for hit in workspace.search("zebra")] == ["old"]
        monkeypatch.setattr(time, "time", lambda: now + 90 * 86400)
        assert workspace.gc().archived == 2
        workspace.remove("old")
        assert workspace.search("zebra", all=True) == []
        assert b"zebra" not in stored_bytes(tmp_path / "cold")


def test_nothing_moves_or_seems_deleted_while_the_archive_is_away(project, tmp_path):
    settings = Settings({"archive": {"location": str(tmp_path / "cold"), "days": 0}})
    with Workspace(settings=settings) as workspace:
        [first] = workspace.add_texts([{"id": "a", "text": "first"}])
        workspace.gc()
    (tmp_path / "cold").rename(tmp_path / "away")
    with Workspace(settings=settings) as workspace:
        [second] = workspace.add_texts([{"id": "b", "text": "second"}])
        for action in (workspace.gc, lambda: workspace.remove("a"), lambda: workspace.cat(first)):
            with pytest.raises(Unavailable, match="Mount its disk"):
                action()
        assert workspace.search("second")[0].id == "b"
        (tmp_path / "away").rename(tmp_path / "cold")
        assert (workspace.cat(first), workspace.cat(second)) == (b"first", b"second")


def test_an_import_does_not_put_an_old_version_over_a_new_one(workspace, tmp_path):
    workspace.add_texts([{"id": "price", "text": "old"}])
    workspace.export(tmp_path / "backup")
    workspace.add_texts([{"id": "price", "text": "new"}])
    with pytest.raises(Conflict, match="version of text:price"):
        workspace.import_(tmp_path / "backup")


def test_an_export_moves_to_another_backend_and_back_whole(location, postgres, tmp_path):
    secret = b"token ghp_" + b"a1" * 18
    with Workspace(location) as first, Workspace(location, tenant="acme") as tenant:
        first.add_texts(texts(40))
        handle, key = first.capture(secret).handle, first.store.key("masking")
        first.store.records.put(Write("chat", "k", b"1"), Write("chat", "k", b"2"))
        tenant.add_texts([{"id": "theirs", "text": "tenant text"}])
        found = first.search("refund parcel", 20)
        first.export(tmp_path / "one")
    with Workspace(postgres.new_database()) as second:
        second.import_(tmp_path / "one")
        second.import_(tmp_path / "one")
        second.export(tmp_path / "two")
    with Workspace(tmp_path / "last") as last, Workspace(tmp_path / "last", tenant="acme") as tenant:
        last.import_(tmp_path / "two")
        assert last.search("refund parcel", 20) == found
        assert (last.cat(handle), last.slice(handle).text) == (secret, "token [masked]")
        assert last.store.key("masking") == key
        assert last.store.records.get("chat", "k")[1:3] == (b"2", 2)
        assert [hit.id for hit in tenant.search("tenant")] == ["theirs"]


def test_a_bad_import_changes_nothing(workspace, tmp_path):
    workspace.add_texts(texts(2000))
    workspace.store.key("masking")
    workspace.export(tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    with Workspace(tmp_path / "other") as other:
        for content in (whole[: len(whole) // 2], b"not an export", b""):
            (tmp_path / "bad").write_bytes(content)
            with pytest.raises(Unreadable, match="cannot be imported"):
                other.import_(tmp_path / "bad")
        other.store.key("masking")
        with pytest.raises(Conflict, match="--replace"):
            other.import_(tmp_path / "whole")
        assert other.search("refund") == []


@pytest.fixture(params=["sqlite", "postgres", "redis", "cluster"])
def records(request, tmp_path):
    location, own = str(tmp_path), {"redis_prefix": tmp_path.name}
    if request.param == "postgres":
        location = request.getfixturevalue("postgres").new_database()
    elif request.param != "sqlite":
        is_cluster = request.param == "cluster"
        url = request.getfixturevalue("cluster" if is_cluster else "redis_server").url
        own |= {"redis": url, "redis_cluster": is_cluster}
    with Workspace(location, settings=Settings({"store": own})) as workspace:
        yield workspace.store.envelopes


@pytest.fixture(scope="module")
def cluster(require):
    require(servers.program("redis-server"), "Redis")
    with servers.RedisCluster() as started:
        yield started


def test_records_compare_and_set_expire_and_scan(records):
    assert records.put(Write("s", "a", b"1", 0), Write("s", "a", b"2", 0), Write("s", "b", b"3", 7)) == [
        1,
        0,
        0,
    ]
    assert records.put(Write("s", "a", b"2 \0", expect=1), Write("s", "a", b"3", expect=1)) == [True, False]
    assert records.get("s", "a") == ("a", b"2 \0", 2, None)
    records.put(*(Write("s", key, b"") for key in ("p*/2", "p*/1", "p*/中", "pq/1")), Write("t", "p*/9", b""))
    assert [record.key for record in records.scan("s", "p*/")] == ["p*/1", "p*/2", "p*/中"]
    assert [record.key for record in records.scan("s", "p*/", after="p*/1", limit=1, reverse=True)] == [
        "p*/中"
    ]
    assert records.delete("s", "p*/", prefix=True) == 3
    assert [record and record.key for record in records.get_many("s", ["pq/1", "p*/1", "a"])] == [
        "pq/1",
        None,
        "a",
    ]
    assert records.spaces() == ["s", "t"]

    records.put(Write("s", "brief", b"", expires=time.time() + 0.2))
    servers.eventually(lambda: records.get("s", "brief") is None)
    assert records.put(Write("s", "brief", b"", expect=1), Write("s", "brief", b"", expect=0)) == [
        False,
        True,
    ]


def test_racing_writers_lose_no_update(records):
    def increment(_):
        while True:
            seen = records.get("s", "count")
            if records.put(Write("s", "count", b"%d" % (int(seen.value) + 1), expect=seen.version))[0]:
                return

    records.put(Write("s", "count", b"0"))
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(increment, range(64)))
    assert records.get("s", "count").value == b"64"


def test_redis_says_what_would_make_it_durable(redis_server, tmp_path):
    with Workspace(tmp_path, settings=Settings({"store": {"redis": redis_server.url}})) as workspace:
        assert "appendonly is no; set it to yes" in workspace.store.redis.durability_faults()


def test_postgres_outage_is_a_clear_error_and_passes_by_itself(require, project):
    require(servers.program("initdb"), "PostgreSQL")
    with servers.Postgres() as server, Workspace(server.url()) as workspace:
        workspace.add_texts([{"id": "before", "text": "survives a crash"}])
        server.stop()
        with pytest.raises(Unavailable, match="PostgreSQL cannot be used now"):
            workspace.search("crash")
        server.start()
        assert workspace.search("crash")[0].id == "before"
        server.stop()
        server.start()
        assert workspace.search("crash")[0].id == "before"
        server.execute("UPDATE ctxmode.places SET version = 99")
        with pytest.raises(Unavailable, match="newer ctxmode"):
            Workspace(server.url()).search("crash")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_workspace_opened_before_a_fork_works_on_both_sides(location):
    def write(worker):
        for number in range(15):
            workspace.add_texts([{"id": f"{worker}-{number}", "text": f"parcel w{worker}n{number}"}])
            assert workspace.search(f"w{worker}n{number}")[0].id == f"{worker}-{number}"

    with Workspace(location) as workspace:
        write("parent")
        forking = multiprocessing.get_context("fork")
        workers = [forking.Process(target=write, args=(number,), daemon=True) for number in range(3)]
        for worker in workers:
            worker.start()
    for worker in workers:
        worker.join(60)
    with Workspace(location) as workspace:
        assert [worker.exitcode for worker in workers] == [0, 0, 0]
        assert len(workspace.search("parcel", 100)) == 60
