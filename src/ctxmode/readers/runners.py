"""How test runners, compilers and CI systems start their lines.

The general rules in `cues` need no knowledge of the tool. These are for the lines that those would miss
or misjudge. The first pattern that matches decides. Each has an example in the tests.
"""

STEP_PASSED = (r'(?:The command .*|") exited with 0\.',)  # Travis
STEP_FAILED = (
    r'(?:The command .*|") exited with [1-9]|The command .* failed and exited',  # Travis
    r"No output has been received|The job exceeded the maximum",  # Travis
    r"##\[error\](?:Process completed|The process|Bash exited)",  # GitHub Actions, Azure
    r"ERROR: Job failed",  # GitLab
    r"Exited with code",  # CircleCI
    r"Build step .* marked build as failure|ERROR: script returned exit code",  # Jenkins
)
STEP = (
    r"\$ \S",
    r"##\[group\]Run ",  # GitHub Actions
)
NOISE = (
    r"travis_(?:time|fold)|Done\. Your build",  # Travis
    r"##\[(?:end)?group\]|section_(?:start|end):|\[Pipeline\]",  # GitHub Actions, GitLab, Jenkins
    r"Download(?:ing|ed)\b|Progress \(",
    r"Receiving objects|Resolving deltas|Unpacking objects|remote: [CE]",  # git
    r"Get:\d|Hit:\d|Selecting previously|Preparing to unpack",  # apt
    r"Requirement already|Collecting \S",  # pip
    r"npm (?:ERR!|error)(?:$| (?:This is|A complete|code ELIFE|errno|Exit status|Failed at| +/))",
    r"To see the full stack|Re-run Maven|For more information about|\[Help \d\]|-> \[Help",  # Maven
    r"Please refer to |After correcting the problems|mvn <\w+> -rf ",  # Maven
    r"\* Try:|(?:> )?Run with --|[*>] Get more help|Deprecated Gradle features",  # Gradle
    r"note: .*run with `RUST_BACKTRACE",
    r"-- Docs: https://docs.pytest",
)
SECTION = (
    r"-+ Captured \w+ \w+ -|-+ coverage:",  # pytest
    r"=+ (?:warnings summary|slowest|PASSES|short test summary)",  # pytest
)
TOTALS = (
    r"(?:=+ )?\d+ (?:failed|passed|errors?|skipped|warnings?)\b.* in \d",  # pytest
    r"Test(?:s| Suites| Files):? +\d+ (?:failed|passed|skipped)",  # Jest, Vitest
    r"[#ℹ] (?:pass|fail) \d+$",  # node --test, tape
    r"test result: ",  # cargo
    r"FAIL\t\S+\t[\d.]+s$",  # go test
    r"Tests run: \d+(?!.*Time elapsed)|BUILD SUCCESS",  # Maven
    r"\d+ tests? completed",  # Gradle
    r"Found \d+ errors?",  # tsc
    r"\d+ (?:warnings? and \d+ )?errors?(?: generated\.)?$",  # clang, javac
    r"Ran \d+ tests?|FAILED \(\w+=\d",  # unittest
    r"\d+ (?:passing|failing)\b",  # Mocha
    r"✖ \d+ problems? \(",  # ESLint
    r"Tests: \d+, ",  # PHPUnit
    r"\d+ (?:examples?|tests?|runs|specs?), \d+ (?:failure|assertion|passed)",  # RSpec, Minitest, ExUnit
)
PASSED = (
    r"[✓✔√]|ok\s|PASS\b",
    r"--- (?:PASS|SKIP)|=== (?:RUN|CONT|PAUSE|NAME)|\? .*no test files",  # go test
    r"\[ +OK +\]",  # GoogleTest
    r"[^\s:]++(?<=\.py)::\S+$",  # pytest starts a test
    r"\S++ (?:PASSED|SKIPPED|XFAIL)\b",  # pytest
    r"test \S++ \.\.\. ok$",  # cargo
)
FAILED_TEST = (
    r"_{3,}+ \S.* _{3,}$|_ \S{40,} _$",  # pytest
    r"● (?!Console)",  # Jest
    r"FAIL  \S+ > ",  # Vitest
    r"--- FAIL: ",  # go test
    r"---- \S.* stdout ----",  # cargo
    r"Failed tests:|Tests in error:",  # Maven
    r"\d{1,3}\)(?: |$)",  # Mocha, RSpec, PHPUnit
    r"(?:FAIL|ERROR): \w+ \(",  # unittest
    r"not ok\b",  # TAP
    r"Failure:$|Error:$",  # Minitest
)
FAILED_TEST_END = (
    r"<<< (?:FAILURE|ERROR)!$",  # Maven
    r" > .* FAILED$",  # Gradle
    r"\*\*\* FAILED \*\*\*",  # ScalaTest
    r"\[FAIL\]$",  # xUnit
)
DETAIL = (
    r"E {3}|> {3}\s*\S|\S++(?<=\d:) \w*(?:Error|Exception|Failed|Exit)$",  # pytest
    r"> +\d+ \|",  # Jest
    r"(?:[-+] )?(?:[Ee]xpected|[Rr]eceived|[Aa]ctual|[Gg]ot|[Ww]ant|left|right)(?: \w+)? ?:",
    r"--> \S+:\d",  # rustc
    r"❯ \S+:\d+:\d+$",  # Vitest
    r"\w++(?<=_test)\.go:\d+: ",  # go test
    r"[A-Z]\w++(?:>\w++)?\.\w++:\d+(?:->| \S)",  # Maven's summary
    r"\* What went wrong:",  # Gradle
    r"symbol *: |location *: ",  # javac
)
FRAME = (
    r"at (?:\S+ ?\(|\S+:\d|\S+ \S+ ?\(|.*:\d+:\d+\)?$)",  # Java, JavaScript, C#
    r"\.\.\. \d+ (?:more|common)",  # Java
    r'File ".*", line \d|[^\s:]++(?<=\.py):\d+: in ',  # Python
    r"[^\s:]++(?<=\.go):\d+(?: \+0x|$)",  # Go: a place
    r"[^\s(]++(?:\(\*\w+\)\.\w+)?\(\{?0x.*\)$|testing\.\S+\(\)$|created by ",  # Go: a call
    r"#\d+ +(?:0x|/)",  # C, PHP
    r"\d+: +(?:0x|\S+::)",  # Rust
    r"(?:from |# )?[^\s:]++:\d+:in [`']",  # Ruby
)
FOREIGN = (
    r"node_modules|[( ](?:node:|internal/)",
    r"-packages/|/lib/python|<frozen ",
    r"/gems/",
    r"/rustc/|: <?(?:core|std|fn\(\) -> core)::|__rust",
    r"(?:^|/src/)(?:runtime|testing)[/.]|^created by|^panic\(",  # Go
    r"at (?:java|jdk|sun|scala|junit|System|org\.(?:junit|gradle|apache\.maven|springframework))\.|^\.\.\. ",
)
"""What shows, anywhere in a frame, that it is not in the project's own code."""
