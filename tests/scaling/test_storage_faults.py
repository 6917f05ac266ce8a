"""What a `Place` asks of a storage that fails now and then."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shortlist.settings.s3 import S3Settings
from shortlist.system.s3 import Place

CONTENT = bytes(range(256)) * 8_192


class OneFile(BaseHTTPRequestHandler):
    """Serves one file, after answering the first GETs with the statuses in the server's `failures`."""

    def do_HEAD(self):
        self.answer(200, len(CONTENT))

    def do_GET(self):
        self.server.gets += 1
        if self.server.failures:
            self.answer(self.server.failures.pop(), 0)
        else:
            first, last = map(int, self.headers["range"].removeprefix("bytes=").split("-"))
            self.answer(206, len(CONTENT[first : last + 1]))
            self.wfile.write(CONTENT[first : last + 1])

    def answer(self, status, length):
        self.send_response(status)
        self.send_header("content-length", str(length))
        self.send_header("etag", '"one"')
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("failures", [[], [500], [503]], ids=str)
def test_a_checksum_takes_one_get_which_is_repeated_after_a_server_error(failures, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), OneFile) as server:
        server.failures, server.gets = list(failures), 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        settings = S3Settings(endpoint=endpoint, region="us-east-1", access_key="key", secret_key="secret")
        try:
            assert Place.at("s3://bucket/file", settings).checksum() == hashlib.sha256(CONTENT).hexdigest()
        finally:
            server.shutdown()
    assert server.gets == 1 + len(failures)
