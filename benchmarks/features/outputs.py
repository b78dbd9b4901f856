"""What programs print. Each function writes one output from an `Inputs`, and returns its path."""

_LEVELS = {"paid": "INFO", "shipped": "DEBUG", "failed": "ERROR"}
_FAILS_EVERY = 10  # tests
_RULES = ("F401", "F841", "E711", "B006", "UP035", "SIM102")
_PYTEST_FAILURE = """\
______________________________ {name} ______________________________

    def {name}():
>       assert total({number}) == {expected}
E       assert {number} == {expected}

{file}:{number}: AssertionError"""
_JUNIT_FAILURE = '<failure message="expected {number} but was 0">AssertionError: {note}</failure>'


def log(inputs):
    lines = []
    for record in inputs.records():
        minute, second = divmod(record["id"] % 3600, 60)
        start = f"2026-03-01 10:{minute:02}:{second:02} {_LEVELS[record['state']]}"
        lines.append(f"{start} worker-{record['id']} took {record['total']} ms: {record['note']}")
    return inputs.save("app.log", lines)


def grep(inputs):
    lines = [f"src/part{n // 200}/file{n // 9}.py:{n + 1}:{inputs.said(10)}" for n in range(inputs.size)]
    return inputs.save("grep.txt", lines)


def listing(inputs):
    names = [f"src/part{number // 200}/{inputs.name()}{number}.py" for number in range(3 * inputs.size)]
    return inputs.save("files.txt", names)


def git_log(inputs):
    entry = "commit {:040x}\nAuthor: A <a@example.com>\nDate:   Sun Mar 1 10:00:00 2026 +0000\n\n    {}\n"
    commits = [entry.format(inputs.chance.getrandbits(160), inputs.said()) for _ in range(inputs.size // 2)]
    return inputs.save("commits.txt", commits)


def pytest_run(inputs, fails_every=_FAILS_EVERY):
    progress = []
    failures = []
    summary = []
    for number in range(inputs.size):
        file = f"tests/test_part{number // 50}.py"
        name = f"test_{inputs.name()}_{number}"
        if number % fails_every:
            progress.append(f"{file}::{name} PASSED")
            continue
        expected = inputs.chance.randrange(10**6)
        progress.append(f"{file}::{name} FAILED")
        failures.append(_PYTEST_FAILURE.format(file=file, name=name, number=number, expected=expected))
        summary.append(f"FAILED {file}::{name} - assert {number} == {expected}")
    totals = f"{len(failures)} failed, {inputs.size - len(failures)} passed in 9.12s"
    lines = [_banner("test session starts"), *progress, _banner("FAILURES"), *failures]
    lines += [_banner("short test summary info"), *summary, _banner(totals)]
    return inputs.save("pytest.txt", lines)


def go_test_run(inputs):
    lines = []
    for number in range(inputs.size):
        name = f"Test{inputs.name().title()}{number}"
        lines.append(f"=== RUN   {name}")
        if number % _FAILS_EVERY:
            lines.append(f"--- PASS: {name} (0.00s)")
        else:
            lines.append(f"    cart_test.go:{number}: got {number}, want 0: {inputs.said(4)}")
            lines.append(f"--- FAIL: {name} (0.00s)")
    return inputs.save("go-test.txt", [*lines, "FAIL", "FAIL\texample.com/shop\t0.412s"])


def junit_report(inputs):
    lines = ['<?xml version="1.0"?>', f'<testsuite name="shop" tests="{inputs.size}">']
    for number in range(inputs.size):
        failure = ""
        if not number % _FAILS_EVERY:
            failure = _JUNIT_FAILURE.format(number=number, note=inputs.said())
        attributes = f'classname="shop.Part{number // 50}Test" name="{inputs.name()}{number}" time="0.01"'
        lines.append(f"<testcase {attributes}>{failure}</testcase>")
    return inputs.save("junit.xml", [*lines, "</testsuite>"])


def lint_run(inputs):
    lines = []
    for number in range(inputs.size):
        place = f"src/part{number // 200}/file{number // 9}.py:{number + 1}:5"
        lines.append(f"{place}: {inputs.chance.choice(_RULES)} `{inputs.name()}` is assigned but never used")
    return inputs.save("lint.txt", [*lines, f"Found {inputs.size} errors."])


def _banner(title):
    return f" {title} ".center(80, "=")
