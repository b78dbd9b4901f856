"""CPU milliseconds to capture and slice an output in a warm process, when its content is new each time.

It slices each FILE, examples/build.log, and generated failing tests, diagnostics and 1 MB of XML.
"""

import tempfile
from pathlib import Path
from statistics import median

from common import cpu_milliseconds, parser, report

import ctxmode

BUILD_LOG = Path(__file__).resolve().parents[1] / "examples" / "build.log"
FILES = 200  # that the findings are spread over
XML_ITEMS = 11_000


def failing_tests(count):
    line = "FAILED tests/test_part{0}.py::test_order_{1} - AssertionError: assert {1} == 0\n"
    return "".join(line.format(number % FILES, number) for number in range(count))


def diagnostics(count):
    line = 'src/part{0}.py:{1}:3: error: Name "x{1}" is not defined  [name-defined]\n'
    return "".join(line.format(number % FILES, number) for number in range(count))


def xml():
    item = '<item id="{0}">\n  <name>user {0}</name>\n  <city>c{1}</city>\n  <price>{0}</price>\n</item>\n'
    items = "".join(item.format(number, number % 50) for number in range(XML_ITEMS))
    return f'<?xml version="1.0"?>\n<items>\n{items}</items>\n'


def slice_ms(workspace, content, runs):
    workspace.slice(content)  # loads what this kind of output needs
    versions = [content + b"\n" * run for run in range(1, runs + 1)]
    return median(cpu_milliseconds(workspace.slice, version) for version in versions)


def main():
    options = parser(__doc__)
    options.add_argument("files", nargs="*", type=Path, metavar="FILE")
    options.add_argument("--findings", type=int, default=20_000)
    options.add_argument("--runs", type=int, default=5)
    args = options.parse_args()
    outputs = {file.name: file.read_bytes() for file in [BUILD_LOG, *args.files]}
    outputs["failing_tests"] = failing_tests(args.findings).encode()
    outputs["diagnostics"] = diagnostics(args.findings).encode()
    outputs["xml"] = xml().encode()
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        report({name: slice_ms(workspace, content, args.runs) for name, content in outputs.items()})


if __name__ == "__main__":
    main()
