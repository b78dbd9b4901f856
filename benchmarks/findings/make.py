"""Run real tools on generated projects with planted faults, and write their outputs with labels.

usage: make.py {tuning,held-out,other-flags} FILE.jsonl.gz [--seed N] [--only WORD]
Tools are taken from PATH, and Node's packages from NODE_PATH. One that is missing is reported and skipped.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

import sources
import suites

VERBS = [
    "accepts",
    "archives",
    "caches",
    "counts",
    "exports",
    "merges",
    "rejects",
    "renders",
    "restores",
    "retries",
    "sorts",
    "splits",
]
STATES = ["empty", "stale", "nested", "shared", "partial", "legacy", "locked", "foreign"]
NOUNS = [
    "cart",
    "order",
    "invoice",
    "coupon",
    "ledger",
    "refund",
    "parcel",
    "route",
    "ticket",
    "album",
    "tenant",
    "quota",
    "badge",
    "lease",
]
WHENS = ["twice", "in bulk", "at midnight", "after restart", "under load", "when offline", "without locale"]
PARTS = ["store", "rules", "view", "sync", "cache", "audit"]
LOGS = (
    "INFO loaded {n} {noun} rows",
    "WARN attempt 1 failed for {noun} {n}, retrying",
    "ERROR {noun} {n} rejected by validator, using fallback",
)
ZONES = ("Asia/Manila", "Europe/Lisbon")
MESSAGE = "connection pool exhausted before commit"
SIZES = {"few": (2, 5), "many": (12, 40)}
TEST_FILES = 8
TESTS_A_FILE = 20
SOURCE_FILES = 44
LOGGING_SHARE = 0.25
NOT_INSTALLED = 127
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")

_JARS = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar:."
_CRATE = 'printf \'[package]\\nname="app"\\nedition="2021"\' > Cargo.toml; '
_MODULES = "(cd {0}; ls *_*.rs | sed 's/\\(.*\\).rs/pub mod \\1;/' > ../mods; mv ../mods {1}); "
_CARGO_TEST = _CRATE + _MODULES.format("tests/all", "main.rs") + "cargo test --offline"
_CARGO = _CRATE + _MODULES.format("src", "lib.rs") + "cargo "
_GO = "go mod init example.com/app 2>/dev/null; go "
_MINITEST = "ruby -e 'Dir[\"./test/*.rb\"].each { require _1 }' --"
_GTEST = (
    "cat *.inc | g++ -include gtest/gtest.h -x c++ - -lgtest -lgtest_main -o all && ./all"  # one compilation
)
_ESLINT_RULES = dict.fromkeys(["no-console", "eqeqeq", "no-var", "no-unused-vars"], 1) | dict.fromkeys(
    ["no-dupe-keys", "use-isnan", "valid-typeof", "no-unreachable", "no-debugger"], 2
)
_ESLINT = f"eslint --no-config-lookup --rule '{json.dumps(_ESLINT_RULES)}' src"
_STYLE_RULES = dict.fromkeys(
    ["color-no-invalid-hex", "property-no-unknown", "unit-no-unknown", "block-no-empty"], True
) | dict.fromkeys(["declaration-no-important", "length-zero-no-unit"], (True, {"severity": "warning"}))
_STYLELINT = f"echo '{json.dumps({'rules': _STYLE_RULES})}' > .stylelintrc; stylelint 'src/*.css'"
_TSC = "tsc --strict --noEmit --lib es5 --typeRoots none src/*.ts"
_XML = " >/dev/null 2>&1; cat report.xml"

# A tool, what it runs on, its command, the flags to try, and the pattern of its rules' names.
TUNING = [
    ("pytest", suites.PYTEST, "pytest", ["-q", "-v", "-q --tb=short", "--tb=line -s", "--tb=native -rA"], ""),
    ("pytest", suites.PYTEST, "pytest", ["-v --tb=no", "-v -n 2", "-l", "--junitxml report.xml" + _XML], ""),
    ("unittest", suites.UNITTEST, "python -m unittest discover tests", ["-v", "-b"], ""),
    ("mocha", suites.MOCHA, "mocha", ["", "-R dot", "-R tap", "-R json"], ""),
    ("node", suites.NODE, "node --test --test-reporter", ["spec", "tap", "junit"], ""),
    ("jest", suites.JEST, "jest -i --config '{}'", ["--verbose", "--json --silent 2>/dev/null"], ""),
    ("vitest", suites.JEST, "vitest run --globals --no-isolate --reporter", ["verbose", "tap"], ""),
    ("go", suites.GO, _GO + "test -vet off", ["-v ./...", "-json ./..."], ""),
    ("cargo", suites.RUST, _CARGO_TEST, ["-q", "-- --nocapture"], ""),
    ("junit", suites.JUNIT, f"javac -cp {_JARS} *.java; java -cp {_JARS} org.junit.runner.JUnitCore",
        ["$(basename -s .java *.java)"], ""),
    ("minitest", suites.MINITEST, _MINITEST, ["", "-v"], ""),
    ("prove", suites.PERL, "prove", ["", "-v"], ""),
    ("ruff", sources.PYTHON, "ruff check --isolated --select F,ANN --output-format",
        ["concise", "grouped", "github", "json", "sarif", "junit"], r"\b(?:F|ANN)\d{3}\b"),
    ("pylint", sources.PYTHON, "pylint app", ["", "-f parseable"], r"\b[CWER]\d{4}\b"),
    ("flake8", sources.PYTHON, "flake8 --max-line-length 25", ["", "--show-source"], r"\b[EWF]\d{3}\b"),
    ("mypy", sources.PYTHON, "mypy app", ["--pretty", "--show-error-context"], r"\[([a-z-]+)\]$"),
    ("eslint", sources.JAVASCRIPT, _ESLINT, ["", "-f json"], "|".join(_ESLINT_RULES)),
    ("tsc", sources.TYPESCRIPT, _TSC, ["--pretty"], r"TS\d{4}"),
    ("g++", sources.C, "g++ -fsyntax-only -Wall src/*.c", [""], r"\[(-W[a-z-]+)"),
    ("javac", sources.JAVA, "javac src/*.java", ["-Xlint:all"], r"warning: \[(\w+)\]"),
    ("cargo", sources.RUST, _CARGO, ["check", "check --message-format short"], r"\[(E\d{4})\]"),
    ("go", sources.GO, _GO, ["build ./..."], ""),
]  # fmt: skip
HELD_OUT = [
    ("ava", suites.AVA, "ava", ["", "--tap"], ""),
    ("jasmine", suites.JEST, "jasmine 'test/*.js'", [""], ""),
    ("rspec", suites.RSPEC, "rspec", ["", "-f d", "-f j"], ""),
    ("phpunit", suites.PHPUNIT, "phpunit tests", ["", "--log-junit report.xml" + _XML], ""),
    ("gtest", suites.GTEST, _GTEST, [""], ""),
    ("pyright", sources.PYTHON, "pyright app", ["", "--outputjson"], r"report[A-Z]\w+"),
    ("biome", sources.JAVASCRIPT, "biome lint --max-diagnostics none src", [""], r"lint/\w+/(\w+)"),
    ("oxlint", sources.JAVASCRIPT, "oxlint -D correctness -W no-console -W eqeqeq src",
        ["-f default", "-f unix"], r"eslint\(([a-z-]+)\)"),
    ("stylelint", sources.CSS, _STYLELINT, ["", "-f compact"], "|".join(_STYLE_RULES)),
    ("shellcheck", sources.SHELL, "shellcheck src/*.sh", ["", "-f gcc"], r"SC\d{4}"),
]  # fmt: skip
OTHER_FLAGS = [
    ("pytest", suites.PYTEST, "pytest", ["-vv --color=yes -s", "-q -rN", "-n 2 --durations 20"], ""),
    ("mocha", suites.MOCHA, "mocha -R", ["list", "xunit", "json-stream"], ""),
    ("node", suites.NODE, "node --test --test-reporter", ["dot"], ""),
    ("vitest", suites.JEST, "vitest run --globals --no-isolate --reporter", ["dot", "junit", "tap-flat"], ""),
    ("phpunit", suites.PHPUNIT, "phpunit tests", ["--testdox", "--teamcity"], ""),
    ("cargo", sources.RUST, _CARGO, ["clippy", "check --message-format json"], r"\b(E\d{4})[\]\"]"),
    ("go", sources.GO, _GO, ["vet ./..."], ""),
    ("ruff", sources.PYTHON, "ruff check --isolated --select F,ANN --output-format",
        ["pylint", "gitlab", "json-lines", "azure"], r"\b(?:F|ANN)\d{3}\b"),
    ("pylint", sources.PYTHON, "pylint app -f", ["json", "msvs", "colorized"], r"\b[CWER]\d{4}\b"),
    ("mypy", sources.PYTHON, "COLUMNS=70 mypy app", ["-O json", "--pretty --strict"], r"\[([a-z-]+)\]$"),
    ("g++", sources.C, "gcc -fsyntax-only -Wall -Wextra src/*.c", ["-Werror"], r"\[-Werror=([a-z-]+)"),
    ("stylelint", sources.CSS, _STYLELINT, ["-f unix", "-f json", "-f tap"], "|".join(_STYLE_RULES)),
    ("shellcheck", sources.SHELL, "shellcheck src/*.sh -f", ["json", "checkstyle"], r"(?<=SC)\d{4}"),
]  # fmt: skip
PARTS_OF_CORPUS = {"tuning": TUNING, "held-out": HELD_OUT, "other-flags": OTHER_FLAGS}


def write(folder, template, module, text):
    names = {"module": module, "Module": module.title().replace("_", "")}
    path = folder / Template(template.file).substitute(names)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(Template(template.start).substitute(names) + text + template.end)
    return path


def modules(rng, count):
    return rng.sample([f"{noun}_{part}" for noun in NOUNS for part in PARTS], count)


def spell(words, naming):
    return {"snake": words.replace(" ", "_"), "camel": words.title().replace(" ", ""), "words": words}[naming]


def failing_body(rng, suite, fault):
    """A failing test's body, and the strings of which any one shows its cause."""
    number = rng.randrange(100_000, 900_000)
    label = f"{rng.choice(NOUNS)[:3].upper()}-{rng.randrange(9000, 9999)}"
    pairs = {"number": (number, number + 250), "text": (f"{label}-active", f"{label}-archived")}
    a, b = pairs.get(fault, ZONES)
    template = Template(suite.faults[suites.FAULTS.index(fault)])
    body = template.safe_substitute(a=a, b=b, message=MESSAGE, key=f"{rng.choice(NOUNS)}_limit")
    return body.replace("$$", "$"), {"raised": [MESSAGE], "crash": [suite.crash]}.get(fault, [str(a), str(b)])


def plant_tests(rng, folder, suite, count):
    """Write a suite. Returns each failing test's name, kind of fault, and signs."""
    total = TEST_FILES * TESTS_A_FILE
    titles = [f"{verb} {state} {noun}" for verb in VERBS for state in STATES for noun in NOUNS]
    titles = [f"{title} {rng.choice(WHENS)}" for title in rng.sample(titles, total)]
    failing = set(rng.sample(titles, count))
    planted = []
    for module in modules(rng, TEST_FILES):
        text = ""
        for _ in range(TESTS_A_FILE):
            title = titles.pop()
            name = spell(title, suite.naming)
            body = suite.passing.replace("$$", "$")
            if title in failing:
                fault = rng.choice(suites.FAULTS)
                body, signs = failing_body(rng, suite, fault)
                planted.append((name, fault, signs))
            line = rng.choice(LOGS).format(n=rng.randrange(999), noun=rng.choice(NOUNS))
            log = suite.log.replace("$line", line) if rng.random() < LOGGING_SHARE else ""
            text += Template(suite.test).substitute(name=name, body=body, log=log, Module=module.title())
        write(folder, suite, module, text)
    return planted


def plant_errors(rng, folder, language, count):
    """Write source files. Returns each faulty file's name, kind of fault, and signs."""
    planted = []
    for position, module in enumerate(modules(rng, SOURCE_FILES)):
        snippets = rng.choices(language.warnings, k=3)
        if position < count:
            snippets.append(rng.choice(list(language.errors)))
        keys = modules(rng, len(snippets))
        text = "".join(Template(snippet).substitute(key=keys.pop()) for snippet in snippets)
        path = write(folder, language, module, text)
        if position < count:
            planted.append((path.name, snippets[-1], language.errors[snippets[-1]]))
    return planted


def labels(planted, output, rules, is_test):
    """What was planted, as far as the tool reports it: no tool looks for every fault."""
    text = COLOUR.sub("", output)
    names = sorted(set(re.findall(rules, text, re.MULTILINE))) if rules else []
    causes = {}
    for name, fault, signs in planted:
        shown = [sign for sign in signs if sign in text]
        if shown:
            causes.setdefault(fault, set()).update(shown)
        if name in text and (shown or is_test):
            names.append(name)
    return {"names": names, "causes": [sorted(signs) for signs in causes.values()]}


def runs(tools, seed, only):
    for tool, project, command, flag_sets, rules in tools:
        if only not in tool:
            continue
        is_test = isinstance(project, suites.Suite)
        for size, (least, most) in SIZES.items():
            rng = random.Random(f"{seed} {command} {flag_sets} {size}")
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                (folder / "package.json").write_text("{}")
                (folder / "node_modules").symlink_to(os.environ.get("NODE_PATH", name))
                plant = plant_tests if is_test else plant_errors
                planted = plant(rng, folder, project, rng.randint(least, most))
                for flags in flag_sets:
                    done = subprocess.run(
                        ["bash", "-c", f"exec 2>&1; {command} {flags}"],
                        cwd=folder,
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE,
                        check=False,
                        timeout=120,
                    )
                    output = done.stdout.decode(errors="replace").replace(name, "/srv/app")
                    label = re.sub(r"\W+", "-", f"{tool} {flags[:24]} {size}")
                    row = {"id": label, "tool": tool, "exit_code": done.returncode, "output": output}
                    row |= labels(planted, output, rules, is_test)
                    if done.returncode == NOT_INSTALLED or not row["names"]:
                        print(f"skipped {label}: {output[-300:]}", file=sys.stderr)
                    else:
                        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS_OF_CORPUS)
    parser.add_argument("file")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="tools whose name holds this")
    args = parser.parse_args()
    with gzip.open(args.file, "wt", encoding="utf-8") as file:
        for row in runs(PARTS_OF_CORPUS[args.part], args.seed, args.only):
            print(json.dumps(row), file=file, flush=True)


if __name__ == "__main__":
    main()
