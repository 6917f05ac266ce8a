"""What the client adds to the API. `tests/services` covers each method through it."""

import socket
import subprocess
import sys

import pytest

from shortlist.client import Client, Event, User
from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.statuses import DeadlineExceededError
from shortlist_services.listening import Listener
from tests.support.servers import Deployment, eventually


@pytest.fixture
def client():
    """A client of a port on which nothing listens."""
    with Listener("127.0.0.1", 0).held() as closed, Client(closed.address) as opened:
        yield opened


def test_events_get_a_time_once_so_that_sending_them_again_is_safe(settings):
    events = [Event(user_id="u", item_id="a"), Event(user_id="u", item_id="b", timestamp={"seconds": 5})]
    with Deployment(settings) as deployment:
        assert deployment.client.record_events(iter(events)).recorded == 2
        assert deployment.client.record_events(events).duplicates == 2
    assert events[1].timestamp.seconds == 5


def test_it_finds_a_restarted_server_by_itself(settings):
    with Deployment(settings) as deployment:
        deployment.stop("all")
        with pytest.raises(UnavailableError):
            deployment.client.delete_user("u")
        deployment.start("all")
        eventually(lambda: deployment.client.record_events([Event(user_id="u", item_id="a")]))


def test_reads_and_writes_have_deadlines():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        with Client(address, timeout=0.05, write_timeout=0.05) as client:
            for call in (client.recommend, lambda: client.delete_user("u")):
                with pytest.raises(DeadlineExceededError):
                    call()


def test_one_string_is_not_taken_for_a_list_of_ids(client):
    with pytest.raises(InvalidInputError, match="item_ids"):
        client.related_items("heat")


def test_a_request_that_is_too_large_is_not_mistaken_for_overload(client):
    with pytest.raises(InvalidInputError, match="16 MiB"):
        client.upsert_users([User(user_id="u", attributes={"summary": "x" * 2**20})] * 17)


def test_a_mangled_key_is_refused_without_being_quoted():
    with pytest.raises(InvalidInputError, match="api_key") as raised:
        Client(api_key="slk_secret\u2026")
    assert "slk_secret" not in str(raised.value)


def test_importing_it_loads_no_library_but_grpc_and_protobuf():
    code = (
        "import sys, grpc, google.protobuf.struct_pb2; before = set(sys.modules); import shortlist.client; "
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert set(loaded.split()) - {"google", "grpc"} == {"shortlist"}
