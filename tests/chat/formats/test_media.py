"""What images, files and loaded tools cost, and that the question's own are never dropped."""

import json
import struct
import zlib
from base64 import b64encode

import pytest

from ctxmode import ContextManager
from ctxmode.errors import BadInput, TooLarge
from tests.chat.talks import assistant, filler, rows, user


def attachment(kind, media_type, content):
    source = {"type": "base64", "media_type": media_type, "data": b64encode(content).decode()}
    return {"type": kind, "source": source}


def photo(width, height):
    return attachment(
        "image", "image/png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    )


def test_a_photo_costs_what_the_model_of_each_build_charges():
    chat = ContextManager(max_context_len=50_000)
    chat.add_messages([user([photo(4032, 3024)]), assistant("A cat."), user("Whose?")])
    costs = {"gpt-6": 14_364, "claude-opus-5-5": 4784, "gpt-4o": 1600, "claude-sonnet-4-5": 1600}
    for model, tokens in costs.items():
        assert 0 < chat.build(model=model).tokens - tokens < 30


def test_a_pdf_costs_by_its_pages_and_not_its_bytes():
    pages = zlib.compress(b"<</Type/Page>>" * 3)
    content = b"%PDF-1.5\n<</Type/ObjStm>>stream\n" + pages + bytes(2_000_000)
    chat = ContextManager(max_context_len=16_000)
    chat.add_message(user([attachment("document", "application/pdf", content)]))
    assert 9000 < chat.build(format="anthropic").tokens < 9030


def test_what_is_attached_just_before_the_question_is_sent_or_refused():
    image = photo(1000, 1000)
    messages = [*filler(40), user([image]), user(rows(400)), user("What is this?")]
    roomy, small = (ContextManager(max_context_len=budget) for budget in (2500, 1000))
    for chat in (roomy, small):
        chat.add_messages(messages)
    assert image["source"]["data"] in json.dumps(roomy.build_context(format="anthropic"))
    with pytest.raises(TooLarge, match="1296 tokens"):
        small.build(format="anthropic")


def test_an_attachment_that_another_format_cannot_hold_is_an_error():
    chat = ContextManager()
    chat.add_message(user([{"type": "file", "file": {"file_id": "file-1"}}]))
    with pytest.raises(BadInput, match="file block"):
        chat.build(format="anthropic")


def test_a_deferred_tool_costs_only_while_the_window_has_loaded_it():
    tools = [{"name": "report", "description": rows(50), "defer_loading": True}]
    reference = {"type": "tool_reference", "tool_name": "report"}
    chat = ContextManager(max_context_len=1500, mode="cache")
    chat.add_messages(
        [user("Report."), assistant([{"type": "tool_use", "id": "t", "name": "find", "input": {}}])]
    )
    chat.add_message(user([{"type": "tool_result", "tool_use_id": "t", "content": [reference]}]))
    assert chat.build(format="anthropic", tools=tools).explanation.layers["tools"] > 500
    chat.add_messages([assistant("Done."), *filler(60), user("Next.")])
    assert chat.build(format="anthropic", tools=tools).explanation.layers["tools"] == 0


@pytest.mark.parametrize(
    ("tools", "reply"),
    [
        ([{"type": "web_search"}], {"input_tokens": 1500}),
        ([], {"usage": {"input_tokens": 1500}, "output": [{"type": "file_search_call"}]}),
        ([], {"input_tokens": 1500, "iterations": [{"type": "message"}] * 2}),
        ([], {"input_tokens": 30_000}),
    ],
)
def test_usage_that_counts_more_than_the_window_is_no_miscount(tools, reply):
    chat = ContextManager()
    chat.add_messages([*filler(20), user("Search.")])
    chat.build(tools=tools)
    chat.record_usage(reply)
    assert chat.build().explanation.margin == 1
