"""An ASGI app on uvicorn, in a thread beside the gRPC server."""

import math
import socket
import ssl
import threading
from functools import partial

import uvicorn
from starlette.types import ASGIApp

from shortlist.errors import InvalidInputError, ShortlistError
from shortlist.rpc.channels import read_pem
from shortlist.settings.serving import ServingSettings
from shortlist_services.http.connections import Connections
from shortlist_services.http.protocol import HttpProtocol
from shortlist_services.listening import Listener

_POLL_SECONDS = 0.005


class HttpServer:
    """An HTTP server, which listens from the moment that it is made."""

    def __init__(self, app: ASGIApp, listener: Listener, settings: ServingSettings) -> None:
        tls = settings.tls
        for path in filter(None, (tls.certificate, tls.key)):
            read_pem(path)  # OpenSSL would not say which file is at fault.
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_config=None,
            # Its warnings are of callers' mistakes, and its access log would hold users' ids.
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=math.ceil(settings.drain_seconds),
            ssl_certfile=tls.certificate,
            ssl_keyfile=tls.key,
        )
        try:
            config.load()
        except ssl.SSLError:
            raise InvalidInputError(
                "Cannot serve HTTPS", f"check that {tls.key} is the key of {tls.certificate}."
            ) from None
        listening = listener.listen("--http-port")
        self.port: int = listening.getsockname()[1]
        self._server = _Server(config, listening)
        self._thread = threading.Thread(target=self._server.run, name="http", daemon=True)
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


class _Server(uvicorn.Server):
    """Leaves the accepting to `Connections`."""

    def __init__(self, config: uvicorn.Config, listening: socket.socket) -> None:
        super().__init__(config)
        self._listening = listening

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._listening.listen(self.config.backlog)
        protocol = partial(HttpProtocol, self.config, self.server_state)
        self._connections = Connections(self._listening, self.config.ssl, protocol)
        await super().startup(sockets=[])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._connections.stop_accepting()
        await super().shutdown()
        self._connections.drop_all()
