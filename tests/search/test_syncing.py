import uuid

import pytest
import sqlalchemy

from ctxmode import Workspace
from ctxmode.errors import BadInput, NotFound, Unavailable
from ctxmode.settings.files import Settings
from tests import servers


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def url(request, require, tmp_path):
    if request.param == "mariadb":
        require(servers.program("mariadbd"), "MariaDB")
        with servers.MariaDB() as server:
            run(server.url, "ALTER DATABASE test CHARACTER SET utf8mb4")
            yield server.url
    elif request.param == "postgres":
        yield request.getfixturevalue("postgres").new_database().replace("postgresql", "postgresql+psycopg")
    else:
        yield f"sqlite:///{tmp_path}/orders.sqlite"


def run(url, *statements):
    engine = sqlalchemy.create_engine(url)
    with engine.begin() as connection:
        for statement in statements:
            connection.execute(sqlalchemy.text(statement))
    engine.dispose()


def opened(url, query, **table):
    return Workspace(settings=Settings({"databases": {"orders": {"url": url, "query": query, **table}}}))


def test_rows_are_indexed_not_stored_and_read_as_they_are_now(url, project):
    run(
        url,
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT, state VARCHAR(20), changed_at TIMESTAMP)",
        "INSERT INTO orders VALUES (1, 'quokka 退货运费', 'open', '2026-01-01 10:00:00')",
        "INSERT INTO orders VALUES (2, 'quokka parcel', 'open', '2026-01-02 10:00:00')",
    )
    with opened(url, "SELECT * FROM orders WHERE note NOT LIKE '%a:b%'", fields=["state"]) as workspace:
        assert workspace.sync().added == 2
        assert workspace.sync().added == 0
        [hit] = workspace.search("运费 state=open")
        assert (hit.id, hit.text) == ("orders:1", "quokka 退货运费")
        assert not any(b"quokka" in file.read_bytes() for file in workspace.store.folder.glob("*.db*"))

        run(url, "UPDATE orders SET note = 'quokka wombat', state = 'closed' WHERE id = 2")
        assert workspace.search("parcel")[0].text == "quokka wombat"
        assert workspace.search("parcel state=open") == []
        assert workspace.sync().added == 1  # though it changed within one tick of its clock
        assert workspace.search("wombat state=closed")[0].id == "orders:2"

        assert workspace.slice(hit.handle).text == hit.text
        run(url, "DELETE FROM orders WHERE id = 1")
        assert workspace.search("运费") == []
        with pytest.raises(NotFound):
            workspace.slice(hit.handle)
        assert workspace.sync().removed == 1


def test_uuid_keys_and_a_broken_query(postgres, project):
    url, key = postgres.new_database().replace("postgresql", "postgresql+psycopg"), uuid.uuid4()
    query = f"SELECT '{key}'::uuid AS id, 'wombat' AS note, date '2026-01-01' AS changed_at"
    with opened(url, query) as workspace:
        workspace.sync()
        assert workspace.search("wombat")[0].id == f"orders:{key}"
    (workspace.store.folder / "index.db").unlink()
    with opened(url, "SELECT * FROM absent") as workspace:
        assert workspace.search("wombat") == []
    with opened(url, query) as workspace:
        assert workspace.sync().added == 1
        assert workspace.search("wombat")
        assert workspace.remove(f"orders:{key}") == 1
    with opened(url, "SELECT * FROM absent") as workspace, pytest.raises(Unavailable, match="absent"):
        workspace.sync()


def test_binary_keys_are_found_and_rows_that_share_a_key_are_refused(tmp_path, project):
    url = f"sqlite:///{tmp_path}/orders.sqlite"
    row = "SELECT x'00ff' AS id, '{}' AS note, 1 AS changed_at"
    with opened(url, row.format("wombat")) as workspace:
        workspace.sync()
        assert workspace.search("wombat")[0].id == "orders:00ff"
        assert workspace.remove("orders:00ff") == 1
    joined = f"{row.format('wombat')} UNION {row.format('quokka')}"
    with opened(url, joined) as workspace, pytest.raises(BadInput, match="more than one row"):
        workspace.sync()
