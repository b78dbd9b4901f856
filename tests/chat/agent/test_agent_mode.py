import json
import re

import pytest

from ctxmode import ContextManager
from tests.chat.agent.coding import HANDLE, REMINDER, listing, reads, source, step, tools, work
from tests.chat.builder.test_generated import play
from tests.chat.talks import assistant, user
from tests.chat.validators import CHECKS, text_of, texts_of, validate

HOUR = {"type": "ephemeral", "ttl": "1h"}


def chat_of(history=(), format="anthropic", budget=10**6, **options):
    chat = ContextManager(max_context_len=budget, mode="agent", **options)
    chat.add_messages([message | {"at": 1000} for message in history], format)
    return chat


def shown(history, format="anthropic"):
    request = chat_of(history, format).build(format=format).request
    validate(format, request)
    return text_of(request)


def then_reads(history, count=30):
    return [*history, *reads("anthropic", count)[1:]]


def play_coding(format, seed, chat, steps=40):
    """A pause that outlasts any cache comes after every ninth request."""
    offered = [*tools(format, "Read"), chat.read_back_tool(format)]
    sent = []

    def send(history):
        sent.append(len(history))
        at = 10 * len(sent) + 4000 * (len(sent) // 9)
        chat.add_messages([message | {"at": at} for message in history[len(chat) :]], format)
        return chat.build("Be brief.", format=format, tools=offered).request | {"tools": offered}

    history, requests = work(format, seed, send, steps)
    return history, [*requests, send(history)]


@pytest.mark.parametrize("format", CHECKS)
@pytest.mark.parametrize("seed", range(2))
def test_all_that_leaves_the_window_can_be_read_back(format, seed):
    chat = chat_of()
    history, requests = play_coding(format, seed, chat)
    window = text_of(requests[-1])
    read = "\n".join(chat.read_back(handle) for handle in set(HANDLE.findall(window)))
    assert "Error:" not in read and "earlier calls" in window
    lines = set(re.findall(r"total_\w+ = add\(price_\d+, \d+\)", text_of(history)))
    assert lines <= set(re.findall(r"total_\w+ = add\(price_\d+, \d+\)", window + read))
    assert all(
        m["content"] in window for m in history if m.get("role") == "user" and type(m["content"]) is str
    )
    assert len(window) < len(text_of(history)) / 2


@pytest.mark.parametrize("format", CHECKS)
def test_a_restart_a_branch_and_a_rewind_change_no_window(workspace, format):
    chat = chat_of(workspace=workspace, user="ann")
    _, requests = play_coding(format, 5, chat)
    *_, expected = requests
    offered = expected.pop("tools")

    def build(other):
        return other.build("Be brief.", format=format, tools=offered).request

    assert build(chat_of(workspace=workspace, user="ann")) == build(chat.fork()) == expected
    chat.add_messages([assistant("Done."), user("More.") | {"at": 10**6}], format)
    build(chat)
    chat.rewind(1)
    chat.pop()
    assert build(chat) == expected


@pytest.mark.parametrize("format", CHECKS)
def test_a_small_budget_holds_as_well(format):
    chat = chat_of(budget=6000)
    play_coding(format, 3, chat, steps=25)
    assert chat.explain().tokens <= 6000


@pytest.mark.parametrize("format", CHECKS)
@pytest.mark.parametrize("seed", range(4))
def test_generated_histories_stay_valid_when_every_request_finds_the_cache_gone(monkeypatch, format, seed):
    times = iter(range(10**6, 10**9, 10**4))
    monkeypatch.setattr("ctxmode.chat.agent.retirement._seconds", lambda at: next(times))
    monkeypatch.setattr("ctxmode.chat.agent.retirement._FOLDED_AFTER", 2)
    chat = chat_of()
    play(format, seed, lambda: chat)


def test_the_cache_is_rewritten_seldom_and_from_a_breakpoint():
    def blocks(request):
        return [block for m in request["messages"] for block in m["content"] if isinstance(block, dict)]

    def unmarked(block):
        return {key: value for key, value in block.items() if key != "cache_control"}

    chat = chat_of()
    history = reads("anthropic", 50)
    previous = []
    hits = []
    for length in range(1, len(history) + 1, 2):
        chat.add_messages([message | {"at": 1000} for message in history[len(chat) : length]])
        present = [
            block for block in blocks(chat.build_context(format="anthropic")) if block["type"] != "text"
        ]
        ends = [end for end, block in enumerate(previous, 1) if "cache_control" in block]
        same = [
            end for end in ends if list(map(unmarked, previous[:end])) == list(map(unmarked, present[:end]))
        ]
        if previous and len(previous) not in same:
            hits.append(bool(same))
        previous = present
    assert 2 <= len(hits) <= 12 and any(hits)


@pytest.mark.parametrize(
    ("pause", "control", "retires"), [(200, None, False), (400, None, True), (400, HOUR, False)]
)
def test_an_expired_cache_makes_retiring_free(pause, control, retires):
    history = reads("anthropic", 1)
    for n in range(5):
        history += [assistant(source(f"essay{n}", 400)), user("Go on.")]
    chat = chat_of(history)
    chat.add_messages([assistant("Done.") | {"at": 1000}, user("Next.") | {"at": 1000 + pause}])
    window = chat.build(format="anthropic", cache_control=control)
    assert ("retired to handles" in str(window.explanation)) == retires


def test_a_file_that_is_being_edited_stays():
    history = [user("Go."), *step("anthropic", "r", "Read", {"file_path": "a.py"}, listing(source("kept")))]
    for n, message in enumerate(reads("anthropic", 30)[1:]):
        history.append(message)
        if n % 2:
            edit = {"file_path": "a.py", "old_string": f"total_kept_{n} =", "new_string": f"sum_{n} ="}
            history += step("anthropic", f"e{n}", "Edit", edit, "Updated.")
    window = shown(history)
    assert "add(price_99, 693)" in window.partition("f0.py")[0] and "total_f0_99 =" not in window


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ("Edit", f"The user doesn't want to proceed with this tool use. The user said:\n{source('say')}"),
        ("AskUserQuestion", f"Your questions have been answered: {source('say')}"),
        ("Skill", source("say")),
        (
            "Bash",
            f"{source('log')}\n\n<system-reminder>\nThe user sent:\n{source('say')}\n</system-reminder>",
        ),
    ],
    ids=["refusal", "answer", "skill", "interruption"],
)
def test_the_users_words_stay_even_inside_a_result(tool, result):
    window = shown(then_reads([user("Go."), *step("anthropic", "u", tool, {}, result)]))
    assert source("say") in window and source("log") not in window


def test_a_retired_edit_keeps_its_shape_and_a_failure_its_exit_code():
    edit = {"file_path": "a.py", "edits": [{"oldText": source("old"), "newText": source("new")}]}
    history = [
        user("Go."),
        *step("anthropic", "e", "edit", edit, "Updated."),
        assistant("Ok."),
        user("Test."),
    ]
    history += step("anthropic", "b", "Bash", {"command": "make"}, f"Exit code 2\n{source('log')}")
    chat = chat_of(then_reads(history))
    request = chat.build_context(format="anthropic")
    arguments = request["messages"][1]["content"][0]["input"]
    assert arguments["file_path"] == "a.py"
    assert source("new") in chat.read_back(HANDLE.search(arguments["edits"][0]["newText"])[0])
    assert "Exit code 2" in text_of(request) and source("log") not in text_of(request)


def test_a_host_that_points_to_a_retired_read_is_overruled():
    unchanged = (
        "Wasted call — file unchanged since your last Read. Refer to that earlier tool_result instead."
    )
    updated = (
        "The file f0.py has been updated. (file state is current in your context — no need to Read it back)"
    )
    history = reads("anthropic", 30)
    history += step("anthropic", "again", "Read", {"file_path": "f0.py"}, unchanged)
    history += step("anthropic", "last", "Read", {"file_path": "f29.py"}, unchanged)
    history += step("anthropic", "edit", "Edit", {"file_path": "f0.py"}, updated)
    window = shown(history)
    assert "total_f0_99 =" in window and window.count(unchanged) == 1 and "no need" not in window


def test_a_repeated_read_shows_what_differs_and_a_repeated_reminder_goes():
    changed = source("a").replace("price_60,", "discounted,")
    history = [
        user("Go."),
        *step("anthropic", "1", "Read", {"file_path": "a.py"}, listing(source("a")) + REMINDER),
    ]
    history += step("anthropic", "2", "Read", {"file_path": "a.py"}, listing(changed) + REMINDER)
    chat = chat_of(history)
    *_, first, _, _, second = texts_of(chat.build_context(format="anthropic"))
    assert first.endswith(REMINDER) and "malware" not in second
    assert "\ttotal_a_60 = add(discounted, 420)" in second and len(second) < len(first) / 4
    assert listing(changed) in chat.read_back(HANDLE.search(second)[0])


def test_codexs_patch_and_output_are_retired():
    patch = f"*** Begin Patch\n*** Add File: a.py\n{source('new')}\n*** End Patch"
    history = [
        user("Go."),
        {"type": "custom_tool_call", "call_id": "p", "name": "apply_patch", "input": patch},
        {"type": "custom_tool_call_output", "call_id": "p", "output": "Success."},
        user("Look."),
    ]
    for n in range(30):
        history += step("responses", f"c{n}", "exec_command", {"cmd": f"cat f{n}.py"}, source(f"f{n}"))
    chat = chat_of(history, "responses")
    items = chat.build_context(format="responses")
    validate("responses", {"input": items})
    assert patch in chat.read_back(HANDLE.search(items[1]["input"])[0])
    assert "total_f0_99 =" not in json.dumps(items)
