"""Code search over whole repositories, with their tests and docs.

labelled FOLDER: NDCG@10 on semble's queries. FOLDER/NAME is each of its repositories, at its commit.
history CHECKOUT…: NDCG@10 on queries from any clones: a commit's subject finds the source that it changed,
  and a heading or a test's name finds its file.
tree CHECKOUT: seconds for the first index, and milliseconds for a search after one edit. It edits a copy.
"""

import contextlib
import json
import math
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from common import milliseconds, parser, report

import ctxmode

SOURCE = re.compile(r"\.(py|go|rs|rb|java|c|[jt]sx?)$")
ASIDE = re.compile(r"(?i)test|spec|example|bench|version")
CHORE = re.compile(
    r"(?i)^(chore|docs?|test|ci|build|style|revert|merge)|typo|lint|clippy|bump|release|\bdoc|comment|\btest"
)
SCOPE_AND_NUMBER = re.compile(r"^[\w/-]+(\(.*?\))?!?: |\s*\(#\d+\)")
HEADING = re.compile(r"^#{1,4} ((?:[A-Za-z]+ ){2,7}[A-Za-z]+)$", re.M)
TEST = re.compile(r"\b(?:func|def|fn|void) ([Tt]est\w{10,})\(")
QUERIES_OF_A_KIND = 50
FEWEST_WORDS = 4
EDITS = 15


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, errors="replace", check=True).stdout


def commit_queries():
    log = git("log", "--no-merges", "--no-renames", "-1500", "--format=%x00%s", "--name-only")
    queries = []
    for commit in log.split("\0")[1:]:
        subject, *paths = list(filter(None, commit.splitlines())) or [""]
        changed = [path for path in paths if SOURCE.search(path) and not ASIDE.search(path)]
        words = SCOPE_AND_NUMBER.sub("", subject)
        is_telling = not CHORE.search(subject) and len(words.split()) >= FEWEST_WORDS
        if is_telling and 1 <= len(changed) <= 2 and all(map(os.path.isfile, changed)):
            queries.append(("commit", words, [{"path": path} for path in changed]))
    return queries[:QUERIES_OF_A_KIND]


def name_queries(kind, pattern, suffix):
    places = defaultdict(set)
    for path in filter(os.path.isfile, filter(suffix.search, git("ls-files").splitlines())):
        for name in pattern.findall(Path(path).read_text(errors="replace")):
            places[name].add(path)
    unique = [(kind, name, [{"path": min(paths)}]) for name, paths in places.items() if len(paths) == 1]
    return random.Random(0).sample(unique, min(QUERIES_OF_A_KIND, len(unique)))


def history_queries():
    headings = name_queries("heading", HEADING, re.compile(r"\.md$"))
    return commit_queries() + headings + name_queries("test", TEST, SOURCE)


def covers(hit, target):
    first, last = (int(end.partition(":")[0]) for end in hit.lines.split("-"))
    overlaps = last >= target.get("start_line", 0) and first <= target.get("end_line", math.inf)
    return hit.name == target["path"] and overlaps


def ndcg(targets, hits):
    """A target counts at the first hit that covers it."""
    ranks = set()
    for target in targets:
        ranks.update([rank for rank, hit in enumerate(hits) if covers(hit, target)][:1])
    gain = sum(1 / math.log2(rank + 2) for rank in ranks)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(len(targets)))


def quality(queries_by_folder):
    scores = defaultdict(list)
    for folder, queries in queries_by_folder.items():
        with contextlib.chdir(folder), ctxmode.Workspace().with_project() as workspace:
            workspace.catch_up()
            for kind, query, targets in queries or history_queries():
                scores[kind].append(ndcg(targets, workspace.search(query, limit=10)))
    return {kind: mean(values) for kind, values in scores.items()}


def labelled_queries(data, folder):
    found = {}
    for name, repository in json.loads((data / "semble/queries.json").read_text()).items():
        queries = repository["queries"]
        found[folder / name] = [("ndcg", q["query"], q["relevant"] + q["secondary"]) for q in queries]
    return found


def tree_speed(checkout, scratch):
    copy = shutil.copytree(
        checkout, scratch / "project", symlinks=True, ignore=shutil.ignore_patterns(".git")
    )
    (copy / "ctxmode.toml").touch()
    sources = [path for path in copy.rglob("*") if SOURCE.search(path.name)]
    with contextlib.chdir(copy), ctxmode.Workspace().with_project() as workspace:
        first_answer = milliseconds(workspace.list_hits, "handler")
        first_index = first_answer + milliseconds(workspace.catch_up)
        after_edit = []
        for number, path in enumerate(random.Random(0).sample(sources, EDITS)):
            path.write_bytes(path.read_bytes() + b"\n// zanzibar%d\n" % number)
            after_edit.append(milliseconds(workspace.search, f"zanzibar{number}"))
    return {
        "files": sum(path.is_file() for path in copy.rglob("*")),
        "first_answer_ms": first_answer,
        "first_index_s": first_index / 1000,
        "after_edit_ms": median(after_edit),
    }


def main():
    options = parser(__doc__)
    options.add_argument("what", choices=("labelled", "history", "tree"))
    options.add_argument("folders", nargs="+", type=Path)
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CTXMODE_HOME"] = os.path.join(scratch, "home")
        if args.what == "tree":
            report(tree_speed(args.folders[0], Path(scratch)))
        elif args.what == "labelled":
            report(quality(labelled_queries(args.data, args.folders[0])))
        else:
            report(quality(dict.fromkeys(args.folders)))


if __name__ == "__main__":
    main()
