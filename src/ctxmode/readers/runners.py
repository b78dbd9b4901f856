"""How test runners, compilers and CI systems start their lines.

The general rules in `cues` need no knowledge of the tool. These are for the lines that those would miss
or misjudge. The first pattern that matches decides.
"""

STEP_PASSED = (r'(?:The command .*|") exited with 0\.',)  # Travis
STEP_FAILED = (
    r'(?:The command .*|") exited with [1-9]|The command .* failed and exited',  # Travis
    r"No output has been received|The job exceeded the maximum",
    r"##\[error\](?:Process completed|The process|Bash exited)",  # GitHub Actions, Azure
    r"ERROR: Job failed|Exited with code",  # GitLab, CircleCI
    r"Build step .* marked build as failure|ERROR: script returned exit code",  # Jenkins
)
STEP = (r"\$ \S|##\[group\]Run ",)
NOISE = (
    r"$|travis_(?:time|fold)|##\[(?:end)?group\]|section_(?:start|end):|\[Pipeline\]|Done\. Your build",
    r"Download(?:ing|ed)\b|Progress \(|Receiving objects|Resolving deltas|Unpacking objects|remote: [CE]",
    r"Get:\d|Hit:\d|Selecting previously|Preparing to unpack|Requirement already|Collecting \S",  # apt, pip
    r"npm (?:ERR!|error)(?:$| (?:This is|A complete|code ELIFE|errno|Exit status|Failed at| +/))",
    r"To see the full stack|Re-run Maven|For more information about|\[Help \d\]|-> \[Help",  # Maven
    r"Please refer to |After correcting the problems|mvn <\w+> -rf ",
    r"\* Try:|(?:> )?Run with --|[*>] Get more help|Deprecated Gradle features",  # Gradle
    r"note: .*run with `RUST_BACKTRACE|info Visit https://yarn|-- Docs: https://docs.pytest",
)
SECTION = (r"-+ Captured \w+ \w+ -|=+ (?:warnings summary|slowest|PASSES|short test summary)|-+ coverage:",)
TOTALS = (
    r"(?:=+ )?\d+ (?:failed|passed|errors?|skipped|warnings?)\b.* in \d",  # pytest
    r"Test(?:s| Suites| Files):? +\d+ (?:failed|passed|skipped)",  # Jest, Vitest
    r"[#ℹ] (?:pass|fail) \d+$",  # node --test, tape
    r"test result: ",  # cargo
    r"FAIL\t\S+\t[\d.]+s$",  # go test
    r"Tests run: \d+(?!.*Time elapsed)|\d+ tests? completed|BUILD SUCCESS",  # Maven, Gradle
    r"Found \d+ errors?|\d+ (?:warnings? and \d+ )?errors?(?: generated\.)?$",  # tsc, clang, javac
    r"Ran \d+ tests?|FAILED \(\w+=\d|\d+ (?:passing|failing)\b|✖ \d+ problems? \(|Tests: \d+, ",
    r"\d+ (?:examples?|tests?|runs|specs?), \d+ (?:failure|assertion|passed)",
)
PASSED = (
    r"[✓✔√]|ok\s|PASS\b|--- (?:PASS|SKIP)|=== (?:RUN|CONT|PAUSE|NAME)|\[ +OK +\]|\? .*no test files",
    r"[^\s:]++(?<=\.py)::\S+$",  # pytest starts a test
    r"\S++ (?:PASSED|SKIPPED|XFAIL)\b|test \S++ \.\.\. ok$",  # pytest, cargo
)
FAILED_TEST = (
    r"_{3,}+ \S.* _{3,}$|_ \S{40,} _$",  # pytest
    r"● (?!Console)",  # Jest
    r"FAIL  \S+ > ",  # Vitest
    r"--- FAIL: ",  # go test
    r"---- \S.* stdout ----",  # cargo
    r"Failed tests:|Tests in error:",  # Maven
    r"\d{1,3}\)(?: |$)|FAIL: \w+ \(|ERROR: \w+ \(|not ok\b|Failure:$|Error:$",
)
FAILED_TEST_END = (
    r"<<< (?:FAILURE|ERROR)!$| > .* FAILED$|\*\*\* FAILED \*\*\*|\[FAIL\]$"  # Maven, Gradle, others
)
DETAIL = (
    r"E {3}|> {3}\s*\S|\S++(?<=\d:) \w*(?:Error|Exception|Failed|Exit)$",  # pytest
    r"> +\d+ \||(?:[-+] )?(?:[Ee]xpected|[Rr]eceived|[Aa]ctual|[Gg]ot|[Ww]ant|left|right)(?: \w+)? ?:",
    r"--> \S+:\d|❯ \S+:\d+:\d+$",  # rustc, Vitest
    r"\w++(?<=_test)\.go:\d+: ",  # go test
    r"[A-Z]\w++(?:>\w++)?\.\w++:\d+(?:->| \S)",  # Maven's summary
    r"\* What went wrong:|symbol *: |location *: ",  # Gradle, javac
)
FRAME = (
    r"at (?:\S+ ?\(|\S+:\d|\S+ \S+ ?\(|.*:\d+:\d+\)?$)|\.\.\. \d+ (?:more|common)",  # Java, JavaScript, C#
    r'File ".*", line \d|[^\s:]++(?<=\.py):\d+: in ',  # Python
    r"[^\s:]++(?<=\.go):\d+(?: \+0x|$)|[^\s(]++(?:\(\*\w+\)\.\w+)?\(\{?0x.*\)$|testing\.\S+\(\)$|created by ",
    r"#\d+ +(?:0x|/)|\d+: +(?:0x|\S+::)|(?:from |# )?[^\s:]++:\d+:in [`']",  # C, Rust, Ruby
)
FOREIGN = (
    r"node_modules|-packages/|/lib/python|<frozen |/gems/|/rustc/|: <?(?:core|std|fn\(\) -> core)::|__rust"
    r"|(?:^|/src/)(?:runtime|testing)[/.]|^created by|^panic\(|[( ](?:node:|internal/)|^\.\.\. "
    r"|at (?:java|jdk|sun|scala|junit|System|org\.(?:junit|gradle|apache\.maven|springframework))\."
)
