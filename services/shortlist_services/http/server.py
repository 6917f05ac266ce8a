"""An ASGI app on uvicorn, in a thread beside the gRPC server."""

import math
import ssl
import threading

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from shortlist.channels import read_pem
from shortlist.errors import InvalidInputError, ShortlistError
from shortlist.settings.serving import ServingSettings
from shortlist_services.runtime.listening import Listener

_IDLE_SECONDS = 75
"""Longer than the minute for which proxies keep a connection, so that none sends on one that is being closed."""
_HEADER_BYTES = 64 * 1024
_POLL_SECONDS = 0.005


class HttpServer:
    """Listens from the moment that it is made."""

    def __init__(self, app: ASGIApp, listener: Listener, settings: ServingSettings) -> None:
        tls = settings.tls
        for path in filter(None, (tls.certificate, tls.key)):
            read_pem(path)  # OpenSSL would not say which file is at fault.
        config = uvicorn.Config(
            app,
            http=_BoundedHeaders,
            ws="none",
            lifespan="off",
            log_config=None,
            # Its warnings are of callers' mistakes, and its access log would hold users' ids.
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.drain_seconds),
            ssl_certfile=tls.certificate,
            ssl_keyfile=tls.key,
        )
        try:
            config.load()
        except ssl.SSLError:
            raise InvalidInputError(
                f"Cannot serve HTTPS: check that {tls.key} is the key of {tls.certificate}."
            ) from None
        listening = listener.listen("--http-port")
        self.port: int = listening.getsockname()[1]
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listening]], name="http", daemon=True)
        self._thread.start()
        while not self._server.started:
            self._thread.join(_POLL_SECONDS)
            if not self._thread.is_alive():
                raise ShortlistError("The HTTP server did not start: the log has the cause.")

    def start_draining(self) -> None:
        """Take no new calls. Those in progress get `drain_seconds`."""
        self._server.should_exit = True

    def close(self) -> None:
        self.start_draining()
        self._thread.join()


class _BoundedHeaders(HttpToolsProtocol):
    """The fast parser would keep a header of any length in memory, before a key has been checked."""

    _unparsed = 0

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > _HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {_HEADER_BYTES >> 10} KiB: send less.")

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)
