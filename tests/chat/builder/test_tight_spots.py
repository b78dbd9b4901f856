import json
import re
import struct
from base64 import b64encode
from pathlib import Path

import pytest

from ctxmode import ContextManager
from ctxmode.chat import conversations, delete_user, replay
from ctxmode.errors import BadInput, TooLarge
from tests.chat.talks import filler, rows, tool_step, user
from tests.chat.validators import CHECKS, text_of, tokens_of

TASK = "Find which shelves hold kettles, and tell me about each of them."


def parallel_calls(budget, calls, task=TASK):
    chat = ContextManager(max_context_len=budget)
    steps = [tool_step(f"call_{n:024}", rows(200, f"item{n}")) for n in range(calls)]
    calling = {"role": "assistant", "tool_calls": [step[0]["tool_calls"][0] for step in steps]}
    chat.add_messages([user(task), calling, *(step[1] for step in steps)])
    return chat


@pytest.mark.parametrize("format", CHECKS)
@pytest.mark.parametrize(("budget", "calls"), [(150, 1), (150, 3), (300, 8), (500, 5)])
def test_a_crowded_tool_step_keeps_its_task_and_handles(format, budget, calls):
    chat = parallel_calls(budget, calls)
    request = chat.build("Be brief.", format=format).request
    CHECKS[format](request)
    assert tokens_of(request) <= budget and TASK in text_of(request)
    read = "".join(map(chat.read_back, re.findall(r"ctx:\w+", text_of(request))))
    assert all(f"item{n} 0:" in read for n in range(calls))


def test_what_is_cut_twice_has_one_handle_that_opens():
    chat = parallel_calls(400, 4, task=rows(300, "task"))
    handles = re.findall(r"ctx:\w+", text_of(chat.build().request))
    assert len(handles) >= 5 and not any(chat.read_back(one).startswith("Error") for one in handles)


def test_read_back_forgives_a_bare_handle_and_a_line_number():
    chat = parallel_calls(300, 1)
    handle = re.search(r"ctx:(\w+)", text_of(chat.build().request))[1]
    assert "item0 99:" in chat.read_back({"handle": handle, "lines": 100})


@pytest.mark.parametrize(
    "header",
    [
        lambda side: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", side, side),
        lambda side: b"GIF89a" + struct.pack("<HH", side, side),
        lambda side: b"\xff\xd8\xff\xe0\0\4ab\xff\xc0\0\x11\x08" + struct.pack(">HH", side, side),
        lambda side: b"RIFF....WEBPVP8X" + bytes(8) + (side - 1).to_bytes(3, "little") * 2,
    ],
)
def test_an_attached_image_is_priced_by_its_size_and_never_dropped(header):
    for side, fits in ((64, True), (2000, False)):
        url = "data:image/png;base64," + b64encode(header(side)).decode()
        chat = ContextManager(max_context_len=1000)
        chat.add_message("user", [{"type": "image_url", "image_url": {"url": url}}])
        if fits:
            assert url in json.dumps(chat.build_context())
        else:
            with pytest.raises(TooLarge, match="attach less"):
                chat.build_context()


def test_overflow_errors_never_end_a_conversation():
    chat = ContextManager()
    chat.add_messages([*filler(5), user("Hello")])
    whole = chat.build_context("Be brief.")
    for _ in range(12):
        assert chat.record_overflow("context_length_exceeded")
        assert chat.build_context("Be brief.")[-1]["content"].endswith("Hello")
    chat.record_usage({"prompt_tokens": 15})
    assert chat.build_context("Be brief.") == whole


def test_a_reply_that_is_too_long_by_itself_shrinks_nothing():
    chat = ContextManager()
    chat.add_messages([*filler(20), user("Hello")])
    whole = chat.build_context()
    chat.record_overflow(
        "maximum context length is 8192 tokens (700 in the messages, 9000 in the completion)"
    )
    assert chat.build_context() == whole


def test_a_counter_may_give_fractions():
    chat = ContextManager(max_context_len=200, counter=lambda text: len(text) / 4)
    chat.add_messages([*filler(30), user("What did we say earlier about comets?")])
    assert sum(len(message["content"]) / 4 for message in chat.build_context()) <= 200


def test_a_counter_that_fails_once_loses_nothing(workspace):
    failures = [TimeoutError()]

    def counter(text):
        if failures:
            raise failures.pop()
        return len(text)

    ContextManager(workspace=workspace, user="ann").add_messages(filler(3))
    chat = ContextManager(workspace=workspace, user="ann", counter=counter)
    with pytest.raises(TimeoutError):
        chat.build_context()
    assert chat.build_context() == filler(3)


def test_deep_nesting_is_refused_before_it_is_stored(workspace):
    chat = ContextManager(workspace=workspace, user="ann")
    with pytest.raises(BadInput, match="nested"):
        chat.add_message("user", [{"type": "x", "y": json.loads("[" * 500 + "]" * 500)}])
    assert conversations(workspace) == []


def test_a_name_can_come_beside_a_dict():
    chat = ContextManager()
    chat.add_message(user("Hello"), name="Ann")
    assert chat.build_context() == [user("Hello") | {"name": "Ann"}]


def test_a_user_is_deleted_by_the_workspaces_location(tmp_path):
    ContextManager(workspace=tmp_path, user="ann").add_message("user", "Hello")
    assert delete_user(str(tmp_path), "ann") == 1 and conversations(tmp_path) == []


def test_a_routine_question_recalls_only_its_latest_like():
    lines = (Path(__file__).parents[3] / "examples/chat/support.jsonl").read_text("utf-8").splitlines()
    hybrid, sliding = (
        replay(map(json.loads, lines), max_context_len=600, mode=mode).requests
        for mode in ("hybrid", "sliding")
    )
    assert sum(one.cost for one in hybrid) < 0.6 * sum(one.cost for one in sliding)
    assert 2 in [one.message for one in hybrid[-1].recalled]
