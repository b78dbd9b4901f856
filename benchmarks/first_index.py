"""A project's first index beside semble's, each as a whole process. Needs GNU time.

    python -m venv PEER && PEER/bin/pip install semble==0.7.0
    python benchmarks/first_index.py PEER/bin/python CHECKOUT…

ctxmode indexes every text file, and stores the index. semble is timed on code, which is its default, and on
all that it can read; it keeps its index in memory. Without --model it embeds nothing, which spares it time.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from common import parser, report
from processes import cost_of

SEMBLE = """
import sys
from pathlib import Path

import numpy
from semble.index.create import create_index_from_path
from semble.index.dense import load_model
from semble.types import ContentType

class NoModel:
    dim = 1

    def encode(self, texts, **options):
        return numpy.ones((len(texts), 1))

content, model_name = sys.argv[1:]
model = load_model(model_name)[0] if model_name else NoModel()
create_index_from_path(Path.cwd(), model, [ContentType.CODE] if content == "code" else list(ContentType))
"""


def compare(checkout, python, model):
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        shutil.copytree(checkout, project, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        (project / "ctxmode.toml").touch()
        environment = os.environ | {"CTXMODE_HOME": os.path.join(scratch, "home")}
        search = [sys.executable, "-m", "ctxmode", "search", "--wait", "handler"]
        ours = cost_of(search, cwd=project, env=environment)
        figures = {"files": sum(path.is_file() for path in project.rglob("*")), "ctxmode": ours._asdict()}
        for content in ("code", "all"):
            theirs = cost_of([python, "-c", SEMBLE, content, model], cwd=project)
            figures[f"semble_{content}"] = theirs._asdict()
            figures[f"over_semble_{content}"] = ours.seconds / theirs.seconds
    return figures


def main():
    options = parser(__doc__)
    options.add_argument("python", type=Path, help="one that has semble")
    options.add_argument("checkouts", nargs="+", type=Path)
    options.add_argument("--model", default="", help="semble's, such as minishlab/potion-code-16M-v2")
    args = options.parse_args()
    python = args.python.absolute()
    report({checkout.name: compare(checkout, python, args.model) for checkout in args.checkouts})


if __name__ == "__main__":
    main()
