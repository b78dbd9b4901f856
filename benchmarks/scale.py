"""Index and search cost, beside the backend's own full-text search in the same run.

Units are 1.8 KB of real sentences, half Chinese and half English. Each of 100 questions a language is
asked once. The peers cannot search Chinese, so the speed-up is taken on the English questions.
peak_mb is the whole process's, before the peer runs; units are made as they are needed.
"""

import random
import re
import resource
import sqlite3
import sys
import tempfile
from pathlib import Path

from common import milliseconds, p95, parser, read_retrieval_set, report

from ctxmode import Workspace

SETS = {"zh": ("cmrc2018", "。"), "en": ("squad-v2.0-dev", ". ")}


class Corpus:
    def __init__(self, data, size):
        self.size, self.pools, self.questions, self.bytes = size, [], {}, 0
        for language, (name, stop) in SETS.items():
            documents, labelled = read_retrieval_set(data / name)
            sentences = [s + stop for d in documents for s in d["text"].split(stop) if len(s) > 10]
            self.pools.append([(sentence, len(sentence.encode())) for sentence in sentences])
            self.questions[language] = [q for q, _ in random.Random(1).sample(labelled, 100)]

    def __iter__(self):
        chance, self.bytes = random.Random(1), 0
        for number in range(self.size):
            parts, size = [], 0
            while size < 1730:
                sentence, own = chance.choice(self.pools[number % 2])
                parts.append(sentence)
                size += own
            self.bytes += size
            yield {"id": str(number), "text": "".join(parts)}


def fts5(corpus, folder):
    plain = sqlite3.connect(Path(folder, "plain.db"))
    plain.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize='porter unicode61')")
    indexing = milliseconds(plain.executemany, "INSERT INTO t VALUES (:text)", corpus) + milliseconds(
        plain.commit
    )
    sql = "SELECT text FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10"
    return indexing, lambda words: plain.execute(sql, [" OR ".join(f'"{word}"' for word in words)]).fetchall()


def gin(corpus, url):
    import psycopg

    plain = psycopg.connect(url, autocommit=True)

    def load():
        vector = "tsvector GENERATED ALWAYS AS (to_tsvector('english', text)) STORED"
        plain.execute(f"CREATE TABLE public.plain (text text, terms {vector})")
        with plain.cursor().copy("COPY public.plain (text) FROM STDIN") as copy:
            for unit in corpus:
                copy.write_row([unit["text"]])
        plain.execute("CREATE INDEX ON public.plain USING gin (terms); ANALYZE public.plain")

    sql = """SELECT text FROM public.plain, to_tsquery('english', %s) query WHERE terms @@ query
        ORDER BY ts_rank(terms, query) DESC LIMIT 10"""
    return milliseconds(load), lambda words: plain.execute(sql, [" | ".join(words)]).fetchall()


def measure(corpus, folder, url, has_peer):
    making = milliseconds(lambda: sum(1 for _ in corpus))
    with Workspace(url or Path(folder, "workspace")) as workspace:
        # The first search counts as indexing: it waits for whatever was deferred.
        indexing = milliseconds(workspace.add_texts, corpus) + milliseconds(workspace.search, "铁路") - making
        figures = {"units": corpus.size, "index_mb_per_s": corpus.bytes / 1e3 / indexing}
        for language, asked in corpus.questions.items():
            figures[f"{language}_p95_ms"] = p95([milliseconds(workspace.search, q, 10) for q in asked])
    figures["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    if not url:
        figures["disk_over_text"] = sum(f.stat().st_size for f in Path(folder).rglob("*.db*")) / corpus.bytes
    if has_peer:
        peer_indexing, search = gin(corpus, url) if url else fts5(corpus, folder)
        peer = p95([milliseconds(search, re.findall(r"\w+", q)) for q in corpus.questions["en"]])
        figures["indexing_over_peer"] = indexing / (peer_indexing - making)
        figures |= {"peer_p95_ms": peer, "speed_up": peer / figures["en_p95_ms"]}
    return figures


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--units", type=int, default=102_400)
    options.add_argument("--postgres", action="store_true", help="on a scratch PostgreSQL server")
    options.add_argument("--no-peer", action="store_true")
    args = options.parse_args()
    units = Corpus(args.data, args.units)
    if args.postgres:
        sys.path.append(str(Path(__file__).resolve().parent.parent))
        from tests.servers import Postgres

        with Postgres() as server:
            report(measure(units, None, server.url(), not args.no_peer))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            report(measure(units, scratch, None, not args.no_peer))
