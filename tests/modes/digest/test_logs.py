import pytest

TRACES = {
    "python": [
        "Traceback (most recent call last):",
        '  File "/app/pay.py", line 3, in callback',
        "    db.save(order)",
        "db.PoolError: too many connections",
    ],
    "java": [
        "java.lang.IllegalStateException: too many connections",
        "\tat shop.Pay.callback(Pay.java:3)",
        "Caused by: java.io.IOException: pool is empty",
        "\tat shop.Pool.take(Pool.java:9)",
    ],
}


def journal(routine, *odd):
    lines = [f"2024-03-01 10:{n // 60:02}:{n % 60:02} INFO {routine(n)}" for n in range(2000)]
    lines[1200:1200] = odd
    return "\n".join(lines).encode()


def test_repeats_fold_into_one_example_with_a_count(workspace):
    names = ["ann", "bob", "cy", "dee", "eve", "flo"]
    log = journal(lambda n: f"session {n * 7919:x}0 opened for {names[n % 6]} from 10.0.0.{n % 250}")
    cut = workspace.slice(log)
    assert "[×2000 like this, to line 2000]" in cut.text
    assert cut.text.count("opened for") <= 2


def test_chinese_lines_without_spaces_keep_their_own_patterns(workspace):
    text = workspace.slice(journal(lambda n: f"用户{n}登录" if n % 4 else f"订单{n}已发货")).text
    assert "×1500" in text and "×500" in text


@pytest.mark.parametrize("question", [None, "what went wrong?", "callback"])
@pytest.mark.parametrize("language", TRACES)
def test_a_trace_stays_with_its_event(workspace, language, question):
    event = ["2024-03-01 10:20:00 ERROR payment callback was lost", *TRACES[language]]
    text = workspace.slice(journal(lambda n: f"served {n}", *event), question, budget=300).text
    assert "\n".join(event) in text


def test_a_rare_event_is_shown_though_it_is_not_severe(workspace):
    log = journal(lambda n: f"served {n}", "2024-03-01 10:20:00 INFO settings were reloaded")
    assert "settings were reloaded" in workspace.slice(log, budget=200).text


def test_a_status_code_is_not_folded_away(workspace):
    codes = {700: 500, 900: 404}
    lines = [
        f'10.0.0.1 [01/Mar/2024:10:00:00] "GET /a/{n} HTTP/1.1" {codes.get(n, 200)} 9' for n in range(999)
    ]
    text = workspace.slice("\n".join(lines).encode(), budget=300).text
    assert '/a/700 HTTP/1.1" 500' in text and '/a/900 HTTP/1.1" 404' in text


def test_search_finds_an_event_with_its_trace(workspace):
    event = ["2024-03-01 10:20:00 ERROR payment callback was lost", *TRACES["python"]]
    workspace.capture(journal(lambda n: f"served {n}", *event))
    assert "\n".join(event) in workspace.search("PoolError")[0].text


@pytest.mark.parametrize(
    "form", ["用户【{}】登录成功，会话已建立", "登录成功，用户：{}，来源：网页", "用户[{}]登录成功，已放行"]
)
def test_chinese_lines_that_differ_in_a_name_are_folded(workspace, form):
    names = [family + given for family in "张李王赵钱孙周吴" for given in "伟芳娜敏静丽强磊军洋"]
    lines = [f"2026-03-01 10:00:00 {form.format(name)}" for name in names * 3]
    lines.insert(100, "2026-03-01 10:00:00 配置已重新加载")
    text = workspace.slice("\n".join(lines).encode(), budget=200).text
    assert "×240 like this" in text and "配置已重新加载" in text


def test_different_chinese_messages_of_one_logger_are_not_folded(workspace):
    messages = ["订单创建成功", "库存已扣减", "支付完成", "已通知仓库", "发票已开具"] * 100 + [
        "已切换到备用通道"
    ]
    log = "".join(f"2026-03-01 10:00:00 INFO [main] shop.OrderService - {one}\n" for one in messages)
    assert "备用通道" in workspace.slice((log + log[:2000]).encode(), budget=500).text


def test_a_long_log_is_skimmed_without_losing_a_rare_event_or_a_count(workspace):
    lines = [f"2024-03-01 10:00:00 INFO served {n}" for n in range(130_000)]
    event = ["2024-03-01 10:20:00 ERROR payment callback was lost", *TRACES["java"]]
    lines[45_000:45_000] = event
    source = workspace.capture("\n".join(lines), searchable=False)
    text = workspace.slice(source, budget=300).text
    assert "\n".join(event) in text and "[×130000 like this, to line 130005]" in text
    assert "served 40123" in workspace.slice(source, "40123", budget=300).text


def test_the_commonest_error_is_shown_before_rarer_ones_and_all_are_counted(workspace):
    verbs = ["parse", "open", "flush", "bind", "renew", "merge", "sign", "lock"]
    rare = [f"ERROR cannot {verb} " + f"{verb} it " * (12 + place) for place, verb in enumerate(verbs)]
    errors = [*rare, *["ERROR lost contact with the scheduler"] * 30]
    log = journal(lambda n: f"request {n} served", *(f"2024-03-01 10:20:00 {error}" for error in errors))
    cut = workspace.slice(log, budget=200)
    assert "lost contact" in cut.text and "10 patterns, 9 of errors" in cut.text


def test_the_slowest_is_not_said_to_be_like_the_rest(workspace):
    log = journal(lambda n: f"GET /orders/{n} 200 in {98765 if n == 700 else n % 300}ms")
    lines = workspace.slice(log, "which request was the slowest?", budget=250).text.split("\n")
    slowest = next(number for number, line in enumerate(lines) if "98765ms" in line)
    assert "like this" not in lines[slowest - 1]
