import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ctxmode.errors import BadInput, Denied, Unavailable

PAGE = b"<!doctype html><nav>Menu</nav><h1>Returns</h1>" + b"<p>The <b>seller</b> pays.</p>" * 200
REPLIES = {
    "/index.php": (200, {"Content-Encoding": "gzip"}, gzip.compress(PAGE)),
    "/README.md": (200, {}, PAGE),
    "/api.php": (200, {}, b'[{"id": 1}' + b', {"id": 2}' * 500 + b"]"),
    "/moved": (302, {"Location": "/README.md", "Content-Length": "9999999999"}, b""),
    "/local": (302, {"Location": "file:///absent"}, b""),
    "/loop": (302, {"Location": "/loop"}, b""),
    "/nowhere": (302, {}, b"Moved"),
    "/gbk": (200, {"Content-Type": "text/plain; charset=gb2312"}, "运费由买家承担".encode("gbk")),
    "/sheet": (200, {}, b"walrus"),
}


@pytest.fixture(scope="module")
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = REPLIES[self.path.partition("?")[0]]
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/index.php", "# Returns"),
        ("/README.md", "# Returns"),
        ("/moved", "# Returns"),
        ("/api.php", "501 records"),
        ("/gbk", "运费由买家承担"),
    ],
)
def test_a_reply_is_read_as_what_it_is(workspace, site, path, shown):
    assert shown in workspace.slice(site + path, budget=200).text


@pytest.mark.parametrize(
    ("path", "error", "cause"),
    [
        ("/local", Denied, "redirects to a file: URL"),
        ("/loop", Unavailable, "keeps redirecting"),
        ("/nowhere", Unavailable, "302"),
        ("99/", BadInput, "port"),
    ],
)
def test_a_url_that_leads_nowhere_says_why(workspace, site, path, error, cause):
    with pytest.raises(error, match=cause):
        workspace.slice(site + path)


def test_urls_that_differ_only_in_what_is_masked_are_both_kept(workspace, site):
    for key in ("a1" * 16, "b2" * 16):
        workspace.add(f"{site}/sheet?key={key}")
    hits = workspace.search("walrus")
    assert len({hit.handle for hit in hits}) == 2 and "a1a1" not in str(hits)
