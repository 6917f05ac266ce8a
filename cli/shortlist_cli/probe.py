"""A container's health check: `python -m shortlist_cli.probe SERVICE` exits with 0 if the one here is serving.

It reads the service's own settings, and so follows its host, its port and its TLS.
"""

import argparse
import ipaddress
import sys

import grpc

from shortlist.errors import ShortlistError
from shortlist.settings import Settings, load_settings
from shortlist_services.listening import Listener
from shortlist_services.plan import READINESS, STAGE_ROLES, ServiceRole, address_of
from shortlist_services.runtime.upstream import channel_to, is_serving

TIMEOUT_SECONDS = 5.0


def is_healthy(role: ServiceRole, settings: Settings) -> bool:
    serving = settings.serving
    if role in STAGE_ROLES:
        # A gRPC target may name a scheme and a resolver first, as in dns:///ranking:50054.
        host, _, port = address_of(role, settings).rpartition("/")[2].rpartition(":")
        host = host.removeprefix("dns:").removeprefix("ipv4:").removeprefix("ipv6:").strip("[]")
        # The certificate names the service, and not the loopback address that is called here.
        tls = serving.internal_tls.model_copy(update={"name": serving.internal_tls.name or host})
    else:
        port, tls = str(serving.port), serving.tls
    listener = Listener.at(serving.host, int(port))
    if ipaddress.ip_address(listener.host).is_unspecified:
        listener = Listener("127.0.0.1", listener.port)
    with channel_to(listener.address, tls) as channel:
        return is_serving(channel, READINESS, TIMEOUT_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("service", choices=["gateway", *STAGE_ROLES])
    role = parser.parse_args().service
    try:
        if not is_healthy(role, load_settings()):
            sys.exit(f"The {role} service runs, but is not serving: see its log.")
    except grpc.RpcError as failure:
        sys.exit(f"The {role} service does not answer ({failure.details()}): see its log.")
    except ShortlistError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
