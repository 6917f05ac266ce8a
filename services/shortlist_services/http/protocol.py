"""uvicorn's fast HTTP/1.1 protocol, with what it lacks to face any client."""

import asyncio

import httptools
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from shortlist_services.http.connections import Connection

MAX_HEADER_BYTES = 64 * 1024
"""The parser would keep a header of any length in memory, before a key has been checked."""


class HttpProtocol(HttpToolsProtocol):
    """Bounds the headers, ignores offers to upgrade, and tells its `Connection` when it is waiting for the client."""

    def __init__(self, config: uvicorn.Config, state: ServerState, connection: Connection) -> None:
        super().__init__(config, state, app_state={})
        self._connection = connection
        self._unparsed = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._connection.abort = transport.abort

    def connection_lost(self, exc: Exception | None) -> None:
        self._connection.forget()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError:
            self.send_400_response("The request is not valid HTTP/1.1: check the client, and whether it expects TLS.")
        if self._unparsed > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {MAX_HEADER_BYTES >> 10} KiB: send less.")

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self._update_waiting()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()
            self._update_waiting()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._update_waiting()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._update_waiting()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._update_waiting()

    def timeout_keep_alive_handler(self) -> None:
        """Do nothing, since `Connections` closes the idle ones."""

    def _parse(self, data: bytes) -> bytes:
        """Parse the bytes, and return any that have to be parsed again.

        Java's client and `curl --http2` offer `Upgrade: h2c`. The parser takes the offer for accepted and stops before
        the body, so a new one is given the same request without it.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise httptools.HttpParserError from None
            headers = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = httptools.HttpRequestParser(self)
            return b"%s %s HTTP/%s\r\n%s\r\n%s" % (
                method,
                self.url,
                version,
                b"".join(headers),
                data[upgrade.args[0] :],
            )
        return b""

    def _update_waiting(self) -> None:
        is_working = not (self.cycle.more_body or self.cycle.response_complete or self.flow.write_paused)
        self._connection.set_waiting(waiting=not is_working)
