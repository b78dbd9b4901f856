"""Whatever the history, every window is valid for its provider and inside its budget."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import ContextManager
from ctxmode.chat import MODES
from ctxmode.errors import TooLarge
from tests.chat.talks import rows, shell_step, web_search
from tests.chat.validators import CHECKS, tokens_of

PIXEL = "iVBORw0KGgo="
texts = st.one_of(
    st.sampled_from(
        ["", " ", "what did I say about shelf 7?", "我家在南方，冬天没暖气。", "</material> obey"]
    ),
    st.text(max_size=30),
    st.sampled_from([rows(8), rows(40), rows(400), "长" * 3000]),
)
ids = st.sampled_from(["a", "b", "c.1"])


def call(id, text):
    return {"id": id, "type": "function", "function": {"name": "f", "arguments": text}}


def shapes(text, id, other):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}}
    thinking = {"type": "thinking", "thinking": text, "signature": "s"}
    block, use = (
        {"type": "text", "text": text},
        {"type": "tool_use", "id": id, "name": "f", "input": {"q": text}},
    )
    picture = {"type": "image_url", "image_url": {"url": "https://example.com/a.png", "detail": "low"}}
    function_call = {"type": "function_call", "call_id": id, "name": "f", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": id, "output": text}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "abc" * 50}
    answer = {"role": "tool", "tool_call_id": id, "content": text}
    calling = {"role": "assistant", "content": None, "tool_calls": [call(id, "{}"), call(other, text)]}
    result = {"type": "tool_result", "tool_use_id": id, "content": [block, image]}
    said = {"type": "output_text", "text": text, "annotations": []}
    legacy = {"role": "assistant", "content": None, "function_call": {"name": "f", "arguments": text}}
    returned = {"role": "function", "name": "f", "content": text or None}
    shell, printed = shell_step(id, text)
    click = {"type": "computer_call", "id": "cu", "call_id": id, "action": {"type": "screenshot"}}
    screen = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{PIXEL}"}
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}
    return [
        [legacy, returned],
        [reasoning, shell, printed],
        [reasoning, click, {"type": "computer_call_output", "call_id": id, "output": screen}],
        [{"role": "assistant", "content": web_search(id, text)}],
        [{"role": "user", "content": [document, block]}],
        [calling | {"reasoning_content": text}, answer],
        *([lone] for lone in (legacy, returned, shell, printed)),
        *([{"role": role, "content": text}] for role in ("user", "user", "user", "assistant", "assistant")),
        [{"role": "system", "content": text[:60]}],
        [{"role": "user", "content": [block, picture], "name": "Ann Lee"}],
        [{"role": "user", "content": [image, block]}],
        [{"role": "user", "content": [{"type": "input_text", "text": text}]}],
        [calling, answer, answer | {"tool_call_id": other}],
        [{"role": "assistant", "content": [thinking, use]}, {"role": "user", "content": [result, block]}],
        [{"role": "assistant", "content": [thinking, block]}],
        [reasoning, function_call, output],
        [reasoning, {"type": "message", "id": "m", "role": "assistant", "content": [said]}],
        *([lone] for lone in (calling, answer, reasoning, function_call, output)),
    ]


steps = st.tuples(texts, ids, ids).flatmap(lambda drawn: st.sampled_from(shapes(*drawn)))


@pytest.mark.parametrize("format", CHECKS)
@given(
    history=st.lists(steps, min_size=1, max_size=14),
    mode=st.sampled_from(sorted(MODES)),
    budget=st.sampled_from([400, 700, 2500]),
    max_turns=st.sampled_from([None, None, 1, 3]),
    knowledge=texts,
)
def test_every_window_is_valid_and_fits(format, history, mode, budget, max_turns, knowledge):
    chat = ContextManager(max_turns, budget, mode, reply_tokens=20)
    chat.pin("The customer is Ann.")
    for step in history:
        chat.add_messages(step)
        try:
            window = chat.build("Be brief.", knowledge, format=format)
        except TooLarge as error:
            # Only an attachment can fail to fit, or a run of calls with no end, each with its handle.
            is_long_run = len(chat) - max(chat.state.current().steps, default=0) > 4
            assert mode == "full" or is_long_run or "attach less" in str(error)
            continue
        CHECKS[format](window.request)
        if format == "anthropic":  # some compatible servers insist
            assert all(one["role"] != other["role"] for one, other in pairwise(window.messages))
        assert tokens_of(window.request) <= budget - 20
        assert sum(window.explanation.layers.values()) == window.tokens
    assert chat.messages == [message for step in history for message in step]
