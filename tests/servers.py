"""Real database servers in scratch folders, on free loopback ports."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# These servers refuse to run as root.
UNPRIVILEGED = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)]
    return shutil.which(name, path=os.pathsep.join(folders))


def eventually(check, seconds=60):
    """Return the check's result as soon as it is true and raises nothing."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
            assert time.monotonic() < deadline, "it never came true"
        except Exception:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ctxmode-"))
        if UNPRIVILEGED:
            shutil.chown(self.folder, "nobody")
        self.port = free_port()

    def _prepare(self, *command):
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **UNPRIVILEGED)

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command(), cwd=self.folder, **quiet, **UNPRIVILEGED)
        eventually(self.is_ready)

    def stop(self, how=None):
        self.process.send_signal(how or self.stop_signal)
        self.process.wait(30)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    stop_signal = getattr(signal, "SIGQUIT", signal.SIGTERM)  # as abrupt as a crash

    def __init__(self):
        super().__init__()
        self._prepare(
            program("initdb"), "-N", "-A", "trust", "-U", "ctxmode", "-E", "UTF8", "--locale=C", "data"
        )

    def command(self):
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def url(self, database="postgres"):
        return f"postgresql://ctxmode@127.0.0.1:{self.port}/{database}"

    def execute(self, sql, database="postgres"):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(sql)
        return True

    def is_ready(self):
        return self.execute("SELECT 1")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    def __init__(self, *options):
        super().__init__()
        self.options, self.url = options, f"redis://127.0.0.1:{self.port}"

    def command(self):
        return [
            program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
            *self.options,
        ]

    def ask(self, *words):
        import redis

        with redis.Redis(port=self.port, host="127.0.0.1", decode_responses=True) as client:
            return client.execute_command(*words)

    def is_ready(self):
        return self.ask("PING")


class RedisCluster:
    """Three masters, each with a replica."""

    def __enter__(self):
        options = (
            "--cluster-enabled",
            "yes",
            "--cluster-node-timeout",
            "1500",
            "--repl-diskless-sync-delay",
            "0",
        )
        self.nodes = [Redis(*options, "--cluster-port", str(free_port())).__enter__() for _ in range(6)]
        addresses = [f"127.0.0.1:{node.port}" for node in self.nodes]
        create = [
            program("redis-cli"),
            "--cluster",
            "create",
            *addresses,
            "--cluster-replicas",
            "1",
            "--cluster-yes",
        ]
        subprocess.run(create, check=True, capture_output=True)
        eventually(lambda: all("cluster_state:ok" in node.ask("CLUSTER", "INFO") for node in self.nodes))
        eventually(lambda: sum(n.ask("INFO").get("master_link_status") == "up" for n in self.nodes) == 3)
        self.url = self.nodes[0].url
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.__exit__()


class MariaDB(Server):
    def __init__(self):
        super().__init__()
        self._options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"]
        self._prepare(program("mariadb-install-db"), *self._options)
        self.url = f"mysql+pymysql://root@127.0.0.1:{self.port}/test?charset=utf8mb4"

    def command(self):
        network = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        return [program("mariadbd"), *self._options, *network, "--skip-grant-tables"]

    def is_ready(self):
        import pymysql

        pymysql.connect(host="127.0.0.1", port=self.port, user="root").close()
        return True
