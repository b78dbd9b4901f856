"""A user says "cancel my order", the bot looks it up instead, and blame shows why.

Runs ctxmode and three services in a scratch folder, on confluent-kafka's built-in mock cluster:
  pip install confluent-kafka && python examples/services/run.py
"""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx2
from confluent_kafka import Producer

from ctxmode.envelopes.carriers import using
from ctxmode.envelopes.carriers.http import httpx_hooks
from ctxmode.envelopes.client import Client


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start(*arguments, output=None, **more):
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=home, env=env | more, stdout=output, text=True
    )
    running.callback(lambda: (process.terminate(), process.wait()))
    return process


def ctxmode(*arguments):
    return subprocess.check_output(
        [sys.executable, "-m", "ctxmode", *arguments], cwd=home, env=env, text=True
    ).strip()


def start_service(name, output=None):
    token = ctxmode("token", "create", "--tenant", "shop", "--service", f"{name}-service")
    return start(Path(__file__).resolve().with_name(f"{name}_service.py"), output=output, CTXMODE_TOKEN=token)


with tempfile.TemporaryDirectory() as home, ExitStack() as running:
    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics("orders", timeout=30).brokers.values()
    env = os.environ | {
        "CTXMODE_HOME": home,
        "CTXMODE_CONTEXT": "default",
        "KAFKA": f"{broker.host}:{broker.port}",
    }
    announced = start("-m", "ctxmode", "serve", "--port", "0", output=subprocess.PIPE).stdout.readline()
    env |= {
        "CONTEXT_URL": announced.split()[1],
        "PAYMENTS": f"127.0.0.1:{free_port()}",
        "ORDERS_PORT": str(free_port()),
    }
    start_service("payment")
    start_service("order")
    bot = start_service("bot", subprocess.PIPE)

    contexts = Client(
        env["CONTEXT_URL"], ctxmode("token", "create", "--tenant", "shop", "--service", "gateway")
    )
    gateway = httpx2.Client(
        event_hooks=httpx_hooks(["127.0.0.1"]), transport=httpx2.HTTPTransport(retries=7), timeout=90
    )
    for shared in (True, False):
        print(f"\nuser: cancel my order (the conversation is {'' if shared else 'not '}shared)", flush=True)
        with using(envelope := contexts.create()):
            url = f"http://127.0.0.1:{env['ORDERS_PORT']}/cancel"
            gateway.post(url, params={"shared": shared}).raise_for_status()
        print(bot.stdout.readline(), end="")
        print(f"$ ctxmode blame {envelope.id} user_intent\n{ctxmode('blame', envelope.id, 'user_intent')}")
