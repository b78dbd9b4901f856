import json

import pytest

from ctxmode.errors import NotFound

ORDERS = [{"id": 1000 + n, "state": "refunded" if n == 717 else "paid", "sum": n * 3} for n in range(2000)]
MINIFIED = json.dumps({"orders": ORDERS}, separators=(",", ":")).encode()


def among_chatter(*lines, count=400):
    chatter = [f"worker {n} copied part {n * 7919} to the store" for n in range(count)]
    return "\n".join([*chatter, *lines, *chatter]).encode()


@pytest.mark.parametrize("count", [400, 4000])
@pytest.mark.parametrize(
    ("question", "line"),
    [
        ("which port is it listening on?", "server listens on port 8443"),
        ("证书什么时候过期？", "certificate expires on 2031-05-01"),
        ("憑證 證書 過期", "证书将在五月过期"),
        ("was the refund approved?", "退款已批准"),
        ("what was deleted?", "removed stale.lock"),
        ("which harfbuzz?", "unpacked libharfbuzz0 1.2"),
        ("retryLimit", "set retry_limit=9"),
    ],
)
def test_a_question_finds_its_line_in_either_language(workspace, question, line, count):
    cut = workspace.slice(among_chatter(line, count=count), question, budget=150)
    assert line in cut.text and cut.data["matched"]


def test_the_lines_around_a_match_come_with_it(workspace):
    assert "63.0.1" in workspace.slice(among_chatter("Browser:", "  63.0.1"), "browser?", budget=150).text


def test_near_duplicates_are_counted_and_leave_room(workspace):
    log = among_chatter(
        *[f"timeout on shard {n}" for n in range(300)], "gave up after a long timeout, in the end"
    )
    cut = workspace.slice(log, "timeout", budget=500)
    assert "gave up" in cut.text and "×300" in cut.text
    assert cut.text.count("timeout on shard") <= 4


def test_a_few_matches_of_one_pattern_are_all_listed(workspace):
    log = b"\n".join(among_chatter(f"order {n} was refunded", count=60) for n in range(8))
    assert workspace.slice(log, "refunded orders").text.count("was refunded") == 8


@pytest.mark.parametrize("source", [among_chatter("KeyError: port"), MINIFIED], ids=["log", "json"])
def test_it_says_when_nothing_matches_and_shows_the_usual_digest(workspace, source):
    cut = workspace.slice(source, "zebra")
    assert "nothing matches the question" in cut.text and cut.data["matched"] is False
    assert "KeyError" in cut.text or "refunded" in cut.text


def test_a_question_about_one_failure_shows_that_one(workspace):
    names = ["tax", "refund", "coupon", *(f"{a}{b}" for a in "xyz" for b in "klmnopqrst")]
    reports = [f"_____ test_{name} _____\n    go()\n    go()\nE   KeyError: {name[::-1]}\n" for name in names]
    assert (
        "dnufer" in workspace.slice("".join(reports).encode(), "why did test_refund fail?", budget=130).text
    )


def test_a_rambling_question_does_not_hide_the_failure(workspace):
    task = "Please rework how each worker has copied a part to the store, then tidy names, docs, notes, " * 2
    task += "layout, spelling, colours and icons"
    assert "KeyError" in workspace.slice(among_chatter("KeyError: port"), task, budget=150).text


def test_a_record_comes_whole(workspace):
    assert '{"id":1717,"state":"refunded","sum":2151}' in workspace.slice(MINIFIED, "哪个订单退款了？").text


def test_a_function_comes_whole_or_else_its_matching_part(workspace, project):
    def function(name, size):
        body = [f"    total_{n} = step({n})" for n in range(size)]
        body[size * 2 // 3] = f"    {name}_marker = True"
        return "\n".join([f"def {name}():", *body])

    small = function("small", 12)
    (project / "a.py").write_text("\n\n\n".join([function("first", 50), small, function("large", 110)]))
    assert small in workspace.slice("a.py", "small_marker", budget=300).text
    text = workspace.slice("a.py", "large_marker", budget=200).text
    assert "def large():" in text and "large_marker = True" in text


def test_an_oversize_paragraph_of_a_page_gives_its_matching_part(workspace, project):
    filler = "本店商品均为正品，包装完好。" * 15
    (project / "a.html").write_text(f"<html><p>{filler}运费由卖家承担。{filler}</p>", encoding="utf-8")
    text = workspace.slice("a.html", "运费谁承担", budget=150).text
    assert "运费由卖家承担" in text and "<p>" not in text


def test_a_needle_in_one_long_line_has_a_range_that_returns_it(workspace):
    line = "lorem ipsum dolor " * 60_000
    cut = workspace.slice(f"{line}the vault code is 4711 {line}".encode(), "vault code", budget=200)
    found = next(unit for unit in cut.data["units"] if "4711" in unit["text"])
    assert "4711" in workspace.slice(cut.handle, lines=found["lines"]).text


def test_a_pointer_gives_its_value_whole_or_a_digest_of_it(workspace):
    one = workspace.slice(MINIFIED, pointer="/orders/12")
    assert [json.loads(unit["text"]) for unit in one.data["units"]] == [ORDERS[12]]
    two = json.dumps({"old": [{**order, "old": 1} for order in ORDERS], "new": ORDERS}).encode()
    text = workspace.slice(two, "refunded", pointer="/new", budget=200).text
    assert '"refunded"' in text and '"old"' not in text
    with pytest.raises(NotFound, match="2,000 items"):
        workspace.slice(MINIFIED, pointer="/orders/2000")


@pytest.mark.parametrize("question", ["which job finished last?", "最后完成的任务是哪个？"])
def test_the_last_of_many_matches(workspace, question):
    lines = [f"2026-01-04 10:00:00 INFO finished job {n} in 3 ms" for n in range(3000)]
    lines += [f"2026-01-04 10:00:01 INFO heartbeat {n}" for n in range(50)]
    assert "job 2999 " in workspace.slice("\n".join(lines).encode(), question, budget=200).text


def test_a_whole_name_beats_the_names_that_hold_it(workspace):
    lines = [f"perl-{a}{b} 1.0" for a in "abcdefgh" for b in "klmnopqrstuvwxyz"]
    lines.insert(70, "perl 5.36 the interpreter and its core")
    assert "perl 5.36" in workspace.slice("\n".join(lines).encode(), "perl", budget=120).text


def test_code_comes_with_the_constants_that_it_uses(workspace, tmp_path):
    file = tmp_path / "client.py"
    filler = "".join(f"def other{n}():\n    return {n}\n\n\n" for n in range(200))
    file.write_text(
        f"_CAP = 1\n_MOST = 8192\n\n\n{filler}def read_reply(file):\n    return file.read(_MOST)\n"
    )
    assert "_MOST = 8192" in workspace.slice(file, "how long can a reply be?", budget=200).text


def test_a_match_is_found_and_counted_in_a_very_long_log(workspace):
    lines = [f"2026-01-04 10:00:00 INFO served {n}" for n in range(70_000)]
    lines[65_000] = "2026-01-04 10:00:00 INFO 證書 renewed"
    text = "\n".join(lines).encode()
    assert "證書 renewed" in workspace.slice(text, "证书", budget=200).text
    assert "×69999 like this" in workspace.slice(text, budget=200).text


def test_a_verb_and_its_particle_match_as_one_word(workspace):
    lines = [f"2026-01-04 10:00:00 INFO served {n}" for n in range(900)]
    lines[400] = "2026-01-04 10:00:00 INFO authenticated as ada"
    cut = workspace.slice("\n".join(lines).encode(), "who logged in?", budget=150)
    assert "as ada" in cut.text


@pytest.mark.parametrize("question", ["which job finished first?", "最早完成的任务是哪个？"])
def test_the_first_of_many_matches(workspace, question):
    lines = [f"2026-01-04 09:00:00 INFO heartbeat {n}" for n in range(50)]
    lines += ["2026-01-04 09:59:59 INFO finished job 0 in 3 ms, after a long and slow warming of caches"]
    lines += [f"2026-01-04 10:00:00 INFO finished job {n} in 3 ms" for n in range(1, 3000)]
    assert "job 0 " in workspace.slice("\n".join(lines).encode(), question, budget=200).text


@pytest.mark.parametrize(("question", "row"), [("the first one?", "\n0,a0"), ("最后一条", "\n899,a899")])
def test_the_record_at_either_end_needs_no_matching_word(workspace, project, question, row):
    (project / "a.csv").write_text("id,sku\n" + "".join(f"{n},a{n}\n" for n in range(900)))
    assert row in workspace.slice("a.csv", question, budget=100).text


def test_a_rare_synonym_of_a_common_word_is_not_telling(workspace):
    lines = [f"warn when {a}{b}{c} is odd" for a in "abcd" for b in "efgh" for c in "ijklmn"]
    lines += [f"the warning {a}{b} is old" for a in "xyz" for b in "qrs"]
    lines.insert(40, "warn when a name is shadowed by another one that is declared later")
    assert "shadowed" in workspace.slice("\n".join(lines).encode(), "shadow warning", budget=90).text


def access_line(n):
    took = "9.8s" if n == 555 else f"{20 + n * 7 % 900}ms"
    size = 3 if n == 123 else 500 + n * 13 % 99
    return f'10.0.0.{n % 200} [01/Mar/2026:10:00:{n % 60:02}] "GET /orders/{n} HTTP/1.1" 200 {size} {took}'


@pytest.mark.parametrize(
    ("question", "order"),
    [("which request was the slowest?", 555), ("哪个请求耗时最长", 555), ("the smallest response", 123)],
)
def test_the_extreme_of_a_number(workspace, question, order):
    log = "\n".join(map(access_line, range(1000))).encode()
    assert f"/orders/{order} " in workspace.slice(log, question, budget=250).text


def test_the_extreme_among_the_records_that_match(workspace):
    orders = [{"id": n, "state": "refunded" if n % 9 else "paid", "sum": n * 7919 % 1009} for n in range(900)]
    largest = max((order for order in orders if order["state"] == "paid"), key=lambda order: order["sum"])
    text = workspace.slice(json.dumps(orders).encode(), "the largest paid one", budget=250).text
    assert json.dumps(largest) in text


@pytest.mark.parametrize("question", ["what is the most recent error?", "最后一个错误是什么"])
def test_the_last_error_leads_though_it_is_a_repeat(workspace, question):
    others = [f"ERROR {name} cannot be read, and nor can its copy" for name in ("mail", "dns")]
    events = [f"ERROR lost node {n}" if n % 9 == 0 else f"INFO sent {n * n % 977} bytes" for n in range(905)]
    log = "\n".join(f"2024-05-01 10:00:00 {event}" for event in [*others, *events])
    assert "lost node 900" in workspace.slice(log.encode(), question, budget=90).text


def test_a_match_beside_a_constant_is_not_lost(workspace, tmp_path):
    top = "# The proxy is skipped for hosts in no_proxy.\nTIMEOUT = 30\n\n\n"
    filler = "".join(f"def other{n}():\n    return {n}\n\n\n" for n in range(200))
    body = '(call):\n    "Which hosts skipped the proxy"\n    return call(TIMEOUT)\n\n\n'
    path = tmp_path / "net.py"
    path.write_text(f"{top}{filler}def proxy_hosts_skipped{body}def hosts_skipped_proxy{body}")
    assert top.strip() in workspace.slice(path, "which hosts skipped the proxy", budget=300).text
