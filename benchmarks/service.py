"""One `ctxmode serve` worker, with tokens and signatures checked, beside the usual stack.

Needs wrk and redis-server, and Linux for CPU times. 32 connections use 2,000 envelopes of 2 KB in turn.
gRPC is loaded from Python, which takes most of a core itself, and also by h2load if that is installed.
  python benchmarks/service.py --redis                       envelopes on a Redis that this starts
  python benchmarks/service.py --settings 'workspace = "postgresql://…"'
"""

import asyncio
import hmac
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import grpc
import httpx2
from common import median_ms, milliseconds, parser, report
from redis import Redis

from ctxmode.server.grpc.messages import protos

sys.path.append(str(Path(__file__).resolve().parent.parent))
from tests.servers import free_port

CONNECTIONS = 32
ENTITIES = [
    {"type": kind, "data": {f"field_{n}": f"value {n} of the {kind}, 订单" for n in range(11)}}
    for kind in ("profile", "order", "intent")
]
READS = """
local requests, n = {}, 0
init = function()
  for id in io.lines("%s") do requests[#requests + 1] = wrk.format("GET", "/v1/contexts/" .. id) end
end
request = function()
  n = n + 1
  return requests[n %% #requests + 1]
end
"""
# Each request writes the next of many envelopes, so that none is ever in flight twice and all must succeed.
WRITES = """
local ids, n = {}, 0
for id in io.lines("%s") do ids[#ids + 1] = id end
wrk.headers["Content-Type"] = "application/json"
request = function()
  local id, round = ids[n %% #ids + 1], math.floor(n / #ids)
  n = n + 1
  -- wrk calls this once before the run, and does not send the result.
  if id == ids[1] and round > 0 then round = round - 1 end
  local body = string.format('{"version":%%d,"data":{"user_intent":"step %%d"}}', round, n)
  return wrk.format("PUT", "/v1/contexts/" .. id .. "/entities/turn", nil, body)
end
"""


def start(stack, command, port, **options):
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, **options)
    stack.callback(lambda: (process.terminate(), process.wait()))
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return process
        time.sleep(0.05)
    raise SystemExit(f"{command[0]} did not start")


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def load(process, url, seconds, *options):
    """Successful requests a second, and the server's CPU microseconds for each."""
    before = cpu_seconds(process)
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", *options, url]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in printed:
        raise SystemExit(printed)
    count = int(re.search(r"(\d+) requests in", printed)[1])
    return float(re.search(r"Requests/sec:\s+(\S+)", printed)[1]), 1e6 * (
        cpu_seconds(process) - before
    ) / count


async def grpc_reads(port, token, ids, seconds):
    requests = cycle([protos.GetContextRequest(id=id).SerializeToString() for id in ids])
    metadata = (("authorization", f"Bearer {token}"),)
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        read, end = channel.unary_unary("/ctxmode.v1.Ctxmode/GetContext"), time.monotonic() + seconds

        async def keep_reading():
            count = 0
            while time.monotonic() < end:
                count += bool(await read(next(requests), metadata=metadata))
            return count

        return sum(await asyncio.gather(*(keep_reading() for _ in range(CONNECTIONS))))


def h2load(process, port, token, id, folder, count=10_000):
    """It can send only one request, so this reads one envelope. Each read is still unsealed and signed."""
    request = protos.GetContextRequest(id=id).SerializeToString()
    (folder / "request").write_bytes(len(request).to_bytes(5) + request)
    headers = ("content-type: application/grpc", "te: trailers", f"authorization: Bearer {token}")
    command = [
        "h2load",
        f"-n{count}",
        f"-m{CONNECTIONS}",
        "-d",
        folder / "request",
        *(f"-H{one}" for one in headers),
    ]
    before = cpu_seconds(process)
    printed = subprocess.check_output(
        [*command, f"http://127.0.0.1:{port}/ctxmode.v1.Ctxmode/GetContext"], text=True
    )
    if int(re.search(r"\((\d+)\) data", printed)[1]) < 2000 * count:  # a refusal has no data
        raise SystemExit(printed)
    return {
        "grpc_h2load_reads_per_s": float(re.search(r"(\S+) req/s", printed)[1]),
        "grpc_h2load_read_cpu_us": 1e6 * (cpu_seconds(process) - before) / count,
    }


def log_of(size):
    rng = random.Random(1)
    lines = (
        f"2026-03-01T10:{n // 60 % 60:02}:{n % 60:02} INFO worker-{rng.randrange(64)} "
        f"order {rng.randrange(10**7)} "
        f"{rng.choice(['paid', 'shipped', 'refunded', '已发货'])} in {rng.randrange(900)} ms\n"
        for n in range(size // 60)
    )
    return "".join(lines).encode()[:size].rpartition(b"\n")[0]


def during_upload(client, id, size):
    """Times reads, writes and slices, a millisecond apart, until the upload can be searched."""
    with tempfile.TemporaryFile() as file, ThreadPoolExecutor(1) as thread:
        file.write(log_of(size) + b"\nneedle\n")
        file.seek(0)
        small = client.post("/v1/sources", content=log_of(10_000)).json()["handle"]
        others = [
            lambda: client.get(f"/v1/contexts/{id}"),
            lambda: client.post("/v1/contexts", json={"entities": ENTITIES}),
            lambda: client.post("/v1/slices", json={"source": small, "question": "refunded"}),
        ]

        def upload():
            client.post("/v1/sources", content=file).raise_for_status()
            assert client.post("/v1/search", json={"query": "needle"}).json()["hits"]

        others[2]()
        started, uploading, times = time.monotonic(), thread.submit(upload), []
        while not uploading.done():
            times.append(milliseconds(lambda: others[len(times) % 3]().raise_for_status()))
            time.sleep(0.001)
        uploading.result()
    return {
        "upload_to_searchable_s": time.monotonic() - started,
        "others_during_upload": len(times),
        "others_p99_ms": statistics.quantiles(times, n=100)[-1],
        "others_max_ms": max(times),
    }


def latencies(client):
    asked = {
        "source": client.post("/v1/sources", content=log_of(100_000)).json()["handle"],
        "question": "refunded",
    }
    tool_call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "slice", "arguments": asked},
    }
    accept = {"Accept": "application/json, text/event-stream"}
    return {
        "slice_rest_ms": median_ms(lambda: client.post("/v1/slices", json=asked).raise_for_status()),
        "slice_mcp_ms": median_ms(
            lambda: client.post("/mcp", json=tool_call, headers=accept).raise_for_status()
        ),
        "search_rest_ms": median_ms(
            lambda: client.post("/v1/search", json={"query": "refunded"}).raise_for_status()
        ),
    }


def measure(args, stack, folder):
    redis_port, baseline_port, port, grpc_port = (free_port() for _ in range(4))
    start(
        stack,
        ["redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", "", "--dir", folder],
        redis_port,
    )
    on_redis = f'\n[store]\nredis = "redis://127.0.0.1:{redis_port}"' if args.redis else ""
    (folder / "config.toml").write_text("\n".join(args.settings) + on_redis, encoding="utf-8")
    here = {"cwd": folder, "env": os.environ | {"CTXMODE_HOME": str(folder), "REDIS_PORT": str(redis_port)}}
    ctxmode = [sys.executable, "-m", "ctxmode"]
    token = subprocess.check_output(
        [*ctxmode, "token", "create", "--service", "bench", "--tenant", "bench"], text=True, **here
    ).strip()
    ours = start(stack, [*ctxmode, "serve", "--port", port, "--grpc-port", grpc_port], grpc_port, **here)
    uvicorn = [
        sys.executable,
        "-B",
        "-m",
        "uvicorn",
        "--app-dir",
        Path(__file__).resolve().parent,
        "--log-level",
        "error",
    ]
    baseline = start(
        stack, [*uvicorn, "--port", baseline_port, "service_baseline:app"], baseline_port, **here
    )

    url, bearer = f"http://127.0.0.1:{port}", ("-H", f"Authorization: Bearer {token}")
    client = stack.enter_context(
        httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=600)
    )
    made = [
        client.post("/v1/contexts", json={"entities": ENTITIES, "ttl_ms": 3_600_000}) for _ in range(2000)
    ]
    ids, redis = [reply.json()["id"] for reply in made], Redis("127.0.0.1", redis_port)
    for id, reply in zip(ids, made, strict=True):
        redis.set(id, hmac.digest(b"benchmark", reply.content, "sha256") + reply.content)
    (folder / "ids").write_text("\n".join(ids))
    for name, script in (("reads", READS), ("writes", WRITES)):
        (folder / f"{name}.lua").write_text(script % (folder / "ids"))

    figures, reads = (
        {"envelope_bytes": len(made[0].content)},
        (args.seconds, *bearer, "-s", folder / "reads.lua"),
    )
    rounds = [
        (*load(baseline, f"http://127.0.0.1:{baseline_port}", *reads), *load(ours, url, *reads))
        for _ in range(3)
    ]
    names = ("baseline_reads_per_s", "baseline_read_cpu_us", "reads_per_s", "read_cpu_us")
    figures |= dict(zip(names, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    figures["reads_ratio"] = figures["reads_per_s"] / figures["baseline_reads_per_s"]

    figures["writes_per_s"], figures["write_cpu_us"] = load(
        ours, url, 2 * args.seconds, *bearer, "-s", folder / "writes.lua"
    )

    before, count = cpu_seconds(ours), asyncio.run(grpc_reads(grpc_port, token, ids, args.seconds))
    figures |= {
        "grpc_reads_per_s": count / args.seconds,
        "grpc_read_cpu_us": 1e6 * (cpu_seconds(ours) - before) / count,
    }
    if shutil.which("h2load"):
        figures |= h2load(ours, grpc_port, token, ids[0], folder)
    figures |= latencies(client)
    return figures | (during_upload(client, ids[0], args.upload_mb << 20) if args.upload_mb else {})


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seconds", type=int, default=3, help="the length of each load")
    options.add_argument(
        "--settings", action="append", default=[], metavar="TOML", help="lines for the service's settings"
    )
    options.add_argument("--redis", action="store_true", help="keep the envelopes in Redis")
    options.add_argument("--upload-mb", type=int, default=50, help="0 leaves the upload out")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        report(measure(options.parse_args(), running, Path(scratch)))
