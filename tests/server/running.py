"""A real `ctxmode serve`, in a scratch home of its own."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2

from ctxmode.server.auth.tokens import Tokens
from ctxmode.settings.files import Settings
from ctxmode.workspace import Workspace
from tests.lacks import need_modules
from tests.servers import free_port, program

ROOT = Path(__file__).resolve().parents[2]
NODE_MODULES = ROOT / ".tools" / "service" / "node_modules"
OWNER_TOKEN = "owner-token-for-tests"


class Running:
    def __init__(self, folder, settings="", owner_token=OWNER_TOKEN):
        self.folder, self.home, self.project = folder, folder / "home", folder.resolve() / "project"
        self.store, self.log, self.owner_token = folder / "store", folder / "log.txt", owner_token
        self.home.mkdir(exist_ok=True)
        self.project.mkdir(exist_ok=True)
        (self.project / "ctxmode.toml").touch()
        (self.home / "config.toml").write_text(f"workspace = '{self.store}'\n{settings}", encoding="utf-8")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CTXMODE_")}
        self.env |= {"CTXMODE_HOME": str(self.home), "CTXMODE_TOKEN": owner_token, "PYTHONPATH": str(ROOT)}
        self._clients = []

    def start(self):
        need_modules("grpc")
        command = [sys.executable, "-m", "ctxmode", "serve", "--port", "0", "--grpc-port", "0"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.project, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True
            )
        announced = re.match(r"REST (\S+) .* gRPC (\S+)", self.process.stdout.readline())
        assert announced, self.log.read_text()
        self.url, self.grpc = announced.groups()
        self.owner = self.client(self.owner_token)
        return self

    def stop(self):
        for client in self._clients:
            client.close()
        self.process.terminate()
        self.process.communicate(timeout=60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def cli(self, *arguments):
        command = [sys.executable, "-m", "ctxmode", *arguments]
        return subprocess.run(
            command, cwd=self.project, env=self.env, capture_output=True, encoding="utf-8", timeout=60
        )

    def token(self, service, tenant="", scopes=("read", "write")):
        with Workspace(self.store, settings=Settings(project=self.project)) as workspace:
            return Tokens(workspace.store.records).create(service, tenant, scopes)

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._clients.append(httpx2.Client(base_url=self.url, headers=headers, timeout=60, verify=False))
        return self._clients[-1]

    def as_service(self, *arguments, **options):
        return self.client(self.token(*arguments, **options))


def new_context(client, *entities, **more):
    reply = client.post("/v1/contexts", json={"entities": list(entities), **more})
    assert reply.status_code == 201, reply.text
    return reply.json()


def upload(client, content, **query):
    reply = client.post("/v1/sources", content=content, params=query)
    assert reply.status_code == 201, reply.text
    return reply.json()["handle"]


@contextmanager
def listening(command, port):
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        assert process.poll() is None, command
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def nginx(require, folder, site):
    """`site` says `listen 80`, and is given a free port."""
    port = free_port()
    folders = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        f"http {{ access_log off; {folders} proxy_cache_path {folder}/cache keys_zone=cache:1m;"
        f"\n{site.replace('listen 80', f'listen 127.0.0.1:{port}')} }}"
    )
    with listening(
        [require(program("nginx"), "nginx"), "-e", folder / "nginx.log", "-c", folder / "nginx.conf"], port
    ):
        yield f"http://127.0.0.1:{port}"
