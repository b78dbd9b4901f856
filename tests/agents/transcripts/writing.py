"""Small transcripts in each host's format."""

import json
from datetime import UTC, datetime

START = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
SONNET = "claude-sonnet-4-5-20250929"


def stamp(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def write(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def claude_user(content, second=0, **more):
    message = {"role": "user", "content": content}
    return {
        "type": "user",
        "timestamp": stamp(second),
        "cwd": "/shop",
        "version": "2.1.9",
        "message": message,
        **more,
    }


def claude_result(call_id, text, second=0):
    return claude_user([{"type": "tool_result", "tool_use_id": call_id, "content": text}], second)


def claude_reply(name, block=None, second=0, *, write=0, read=0, output=5, hour=False, model=SONNET, **more):
    usage = {
        "input_tokens": 3,
        "cache_creation_input_tokens": write,
        "cache_read_input_tokens": read,
        "output_tokens": output,
        "cache_creation": {"ephemeral_1h_input_tokens": write if hour else 0},
    }
    content = [block or {"type": "text", "text": "Done."}]
    message = {"id": f"msg_{name}", "model": model, "role": "assistant", "content": content, "usage": usage}
    return {
        "type": "assistant",
        "timestamp": stamp(second),
        "requestId": f"req_{name}",
        "message": message,
        **more,
    }


def tool_use(call_id, name, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def codex_row(kind, second=0, **payload):
    return {"timestamp": stamp(second), "type": kind, "payload": payload}


def codex_count(total, last, second=0):
    names = ("input_tokens", "cached_input_tokens", "output_tokens")
    info = {"total_token_usage": dict(zip(names, total, strict=True))}
    if last:
        info["last_token_usage"] = dict(zip(names, last, strict=True))
    return codex_row("event_msg", second, type="token_count", info=info)


def codex_session(**session):
    return [
        codex_row("session_meta", id="one", cwd="/shop", cli_version="0.177.4", **session),
        codex_row("turn_context", model="gpt-5"),
        codex_row("response_item", 1, type="message", role="user", content=[{"text": "Fix the cart"}]),
        codex_row(
            "response_item",
            5,
            type="function_call",
            name="exec_command",
            call_id="a",
            arguments='{"cmd": "cat cart.py"}',
        ),
        codex_row("response_item", 6, type="function_call_output", call_id="a", output="total = 0\n" * 300),
        codex_count((5000, 0, 20), (5000, 0, 20), 6),
        codex_count((5000, 0, 20), (5000, 0, 20), 7),
        codex_row("response_item", 9, type="message", role="assistant", content=[{"text": "Done."}]),
        codex_count((11000, 4800, 30), (6000, 4800, 10), 9),
    ]


def pi_session():
    def message(second, **fields):
        return {"type": "message", "timestamp": stamp(second), "message": fields}

    call = {"type": "toolCall", "id": "a", "name": "read", "arguments": {"path": "cart.py"}}
    first = {"input": 3, "output": 20, "cacheRead": 0, "cacheWrite": 2000}
    second = {"input": 3, "output": 10, "cacheRead": 2000, "cacheWrite": 900}
    return [
        {"type": "session", "id": "one", "timestamp": stamp(0), "cwd": "/shop"},
        message(1, role="user", content="Fix the cart"),
        message(2, role="assistant", model=SONNET, content=[], usage={"input": 0, "output": 0}),
        message(5, role="assistant", model=SONNET, content=[call], usage=first),
        message(
            6, role="toolResult", toolCallId="a", content=[{"type": "text", "text": "total = 0\n" * 300}]
        ),
        message(9, role="assistant", model=SONNET, content=[{"type": "text", "text": "Done."}], usage=second),
    ]
