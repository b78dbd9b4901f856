"""A scripted model for real coding agents: Anthropic Messages, OpenAI Responses and Gemini.

usage: mock_model.py SCRIPT.json LOG.jsonl COMMAND...

Serves on loopback while COMMAND runs. SCRIPT lists one step for each request that offers tools:
  {"name": ..., "input": {...}, "namespace": optional, "tokens": optional}   a tool call
  {"item": {...}}                                                            a raw Responses item
With "thinks", an Anthropic step starts with thinking that is signed for the request that it answers.
HANDLE in a step stands for the last handle that the model was sent, and PROCESS for the last of Codex's
running commands. Any other request is answered "DONE". Every request is appended to LOG.
"""

import json
import re
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 18431  # in a network namespace of its own, so it is always free


def thinking(body):
    from tests.chat.validators import signature

    deltas = [
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "signature_delta", "signature": signature(body)},
    ]
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}}
    yield from ({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": 0}


def anthropic(step, body, key):
    usage = {"input_tokens": step.get("tokens", 10), "output_tokens": 1}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": body.get("model")}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    index = 0
    if step.get("thinks"):
        yield from thinking(body)
        index = 1
    if step:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": step["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "DONE"}
    yield {"type": "content_block_start", "index": index, "content_block": block}
    yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if step else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(step, body, key):
    if not step:
        content = [{"type": "output_text", "text": "DONE"}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{key}", "content": content}
    elif "item" in step:
        item = {"call_id": f"call_{key}", **step["item"]}
    else:
        item = {"type": "function_call", "call_id": f"call_{key}", "arguments": json.dumps(step["input"])}
        item |= {name: step[name] for name in ("name", "namespace") if name in step}
    tokens = step.get("tokens", 10)
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    yield {"type": "response.created", "response": {"id": f"resp_{key}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{key}", "usage": usage}}


def gemini(step, body, key):
    part = {"functionCall": {"name": step["name"], "args": step["input"]}} if step else {"text": "DONE"}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": step.get("tokens", 10), "candidatesTokenCount": 1},
    }


class Handler(BaseHTTPRequestHandler):
    def reply(self, text, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.reply("{}", status=404)

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["content-length"])).decode()
        body = json.loads(sent)
        if "count_tokens" in self.path or "countTokens" in self.path:
            return self.reply(json.dumps(dict.fromkeys(("input_tokens", "totalTokens"), len(sent) // 4)))
        with open(sys.argv[2], "a") as log:
            log.write(json.dumps(body) + "\n")
        speak = responses if "/responses" in self.path else gemini if "Content" in self.path else anthropic
        step = script.pop(0) if script and (speak is responses or body.get("tools")) else {}
        handles = re.findall(r"ctx:[a-z2-7]{11}", sent) or ["HANDLE"]
        processes = re.findall(r'session_id\\":(\d+)', sent) or ["PROCESS"]
        filled = json.dumps(step).replace("HANDLE", handles[-1]).replace("PROCESS", processes[-1])
        events = speak(json.loads(filled), body, uuid.uuid4().hex)
        if ":generateContent" in self.path:
            return self.reply(json.dumps(next(events)))
        stream = (
            (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events
        )
        self.reply("".join(stream), "text/event-stream")

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[3]))
    script = json.loads(Path(sys.argv[1]).read_text())
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever, daemon=True
    ).start()
    sys.exit(subprocess.call(sys.argv[3:], stdin=subprocess.DEVNULL))
