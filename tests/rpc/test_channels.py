"""How channels find a server, keep it, and go to another. Everything here, the resolver included, is on loopback."""

import select
import socket
import socketserver
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from shortlist.client import Client, User
from shortlist.errors import UnavailableError
from shortlist.rpc import channels
from shortlist.settings.serving import ServingSettings
from shortlist_services.runtime.upstream import Upstream
from shortlist_services.telemetry.telemetry import Telemetry
from tests.support.servers import PATIENCE_SECONDS, Deployment, eventually

A_RECORD, NO_SUCH_NAME = 1, 3


class Resolver(socketserver.BaseRequestHandler):
    """Gives every name the server's `address`, or knows none while that is None."""

    def handle(self):
        query, connection = self.request
        end = query.index(b"\0", 12) + 5
        address, (kind,) = self.server.address, struct.unpack("!H", query[end - 4 : end - 2])
        answers = []
        if address and kind == A_RECORD:
            answers.append(b"\xc0\x0c" + struct.pack("!HHIH", A_RECORD, 1, 0, 4) + socket.inet_aton(address))
        head = struct.pack("!5H", 0x8180 | (0 if address else NO_SUCH_NAME), 1, len(answers), 0, 0)
        connection.sendto(query[:2] + head + query[12:end] + b"".join(answers), self.client_address)


class Relay(socketserver.BaseRequestHandler):
    """Passes bytes to and from the server's `target`, and swallows them once the connection is in `lost`."""

    def handle(self):
        self.server.seen.append(self)
        with socket.create_connection(self.server.target) as onward:
            other = {self.request: onward, onward: self.request}
            while ready := select.select(list(other), [], [], PATIENCE_SECONDS)[0]:
                data = ready[0].recv(65_536)
                if not data:
                    return
                if self not in self.server.lost:
                    other[ready[0]].sendall(data)


@contextmanager
def running(kind, handler, **attributes):
    with kind(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, daemon_threads=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def port(settings):
    with Deployment(settings) as deployment:
        yield int(deployment.address.rpartition(":")[2])


@pytest.fixture
def resolver(monkeypatch):
    monkeypatch.setattr(channels, "MIN_RENEWAL_SECONDS", 0)
    monkeypatch.setattr(channels, "MAX_TRIAL_SECONDS", PATIENCE_SECONDS)
    with running(socketserver.UDPServer, Resolver, address=None) as server:
        server.name = f"dns://127.0.0.1:{server.server_address[1]}/shortlist.test."
        yield server


@pytest.mark.parametrize("before", [None, "127.0.0.2"], ids=["unknown", "moved"])
def test_the_first_call_after_a_name_is_put_right_finds_the_server(resolver, port, before):
    resolver.address = before
    with Client(f"{resolver.name}:{port}") as client:
        with pytest.raises(UnavailableError):
            client.delete_user("u")
        resolver.address = "127.0.0.1"
        assert client.record_events([]).recorded == 0


def test_a_gateway_finds_a_service_whose_name_was_unknown_at_its_next_probe(resolver, port):
    settings = ServingSettings(stage_timeout_seconds=PATIENCE_SECONDS)
    peer = Upstream("ranking", f"{resolver.name}:{port}", settings, Telemetry("gateway", settings))
    peer._prober.close()
    peer._probe()
    assert not peer.healthy
    resolver.address = "127.0.0.1"
    peer._probe()
    assert peer.healthy
    peer.close()


def test_a_client_leaves_a_connection_that_has_gone_silent(port, monkeypatch):
    short = [(name, 200 if value == channels.KEEPALIVE_MS else value) for name, value in channels._OPTIONS]
    monkeypatch.setattr(channels, "_OPTIONS", short)
    relaying = running(socketserver.ThreadingTCPServer, Relay, target=("127.0.0.1", port), seen=[], lost=[])
    with relaying as relay, Client(f"127.0.0.1:{relay.server_address[1]}", write_timeout=PATIENCE_SECONDS) as client:
        eventually(lambda: client.record_events([]))
        relay.lost += relay.seen
        assert client.record_events([]).recorded == 0
        assert len(relay.seen) > len(relay.lost)


def test_a_large_request_goes_once_more_as_a_small_one_does():
    sizes = []

    def fail_once(request, context):
        sizes.append(len(request))
        if len(sizes) == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "Stopping.")
        return b""

    methods = {"UpsertUsers": grpc.unary_unary_rpc_method_handler(fail_once)}
    server = grpc.server(
        ThreadPoolExecutor(1),
        [grpc.method_handlers_generic_handler("shortlist.v1.Recommender", methods)],
        options=[("grpc.max_receive_message_length", -1)],
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with Client(f"127.0.0.1:{port}") as client:
            client.upsert_users([User(user_id="u", attributes={"summary": "x" * 2**20})] * 15)
    finally:
        server.stop(0)
    assert sizes[0] == sizes[1] > 15 * 2**20
