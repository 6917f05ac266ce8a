"""Addresses to listen on."""

import errno
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from shortlist.errors import InvalidInputError


@dataclass(frozen=True, slots=True)
class Listener:
    host: str
    """An IP address. Given a name with several, gRPC would be content to get any one of them."""
    port: int
    shared: bool = False
    """Whether several workers listen on it."""

    @classmethod
    def at(cls, host: str, port: int) -> "Listener":
        try:
            found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise InvalidInputError(f"The host {host!r} is unknown", "give an address such as 127.0.0.1.") from None
        ipv4_first = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return cls(str(ipv4_first[4][0]), port)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def exposed(self) -> bool:
        """Whether other machines may reach it."""
        return not ipaddress.ip_address(self.host).is_loopback

    def check_free(self, option: str = "--port") -> None:
        """Raise if the port is taken. Without SO_REUSEPORT, that includes a server that would share it in silence."""
        with self._socket() as probe:
            self._bind(probe, option)

    def listen(self, option: str) -> socket.socket:
        """Return a listening socket, for a server that does not open its own."""
        with ExitStack() as on_failure:
            listening = on_failure.enter_context(self._socket())
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, self.shared)
            self._bind(listening, option)
            listening.listen()
            on_failure.pop_all()
        return listening

    @contextmanager
    def held(self) -> Iterator["Listener"]:
        """Keep the port for workers to share, also while one is being replaced. This settles a port of 0."""
        self.check_free()
        with self._socket() as holder:
            # Asked for any port, a socket with SO_REUSEPORT may be given one that another is sharing.
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, self.port != 0)
            holder.bind((self.host, self.port))
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
            yield replace(self, port=holder.getsockname()[1], shared=True)

    def _bind(self, opened: socket.socket, option: str) -> None:
        try:
            opened.bind((self.host, self.port))
        except OSError as error:
            raise InvalidInputError(f"Cannot listen on {self.address}", f"{_hint(error, option)}.") from None

    def _socket(self) -> socket.socket:
        # asyncio turns Nagle's delay off only for sockets that name their protocol.
        opened = socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET, proto=socket.IPPROTO_TCP)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        return opened


def _hint(error: OSError, option: str) -> str:
    if error.errno == errno.EADDRINUSE:
        return f"the port is taken, so stop what is using it or choose another with {option}"
    if error.errno == errno.EADDRNOTAVAIL:
        return "this machine has no such address, so choose another with --host"
    return f"{str(error.strerror).lower()}, so choose another port with {option}"
