"""HTTP in the shape of a gRPC channel, so that the tests of the API run over both."""

import re
import ssl
from pathlib import Path

import grpc
import httpx
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from shortlist.client import Client
from shortlist.v1 import recommender_pb2 as api
from shortlist.v1.recommender_pb2_grpc import RecommenderStub

_METHODS = api.DESCRIPTOR.services_by_name["Recommender"].methods_by_name
_STATUSES = {
    "INVALID_ARGUMENT": {400},
    "FAILED_PRECONDITION": {400},
    "UNAUTHENTICATED": {401},
    "PERMISSION_DENIED": {403},
    "RESOURCE_EXHAUSTED": {413, 429},
    "INTERNAL": {500},
    "UNAVAILABLE": {503},
    "DEADLINE_EXCEEDED": {504},
}


def session(url: str, ca: Path | None = None, timeout: float = 90) -> httpx.Client:
    trusted = ssl.create_default_context(cafile=ca) if ca else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.Client(base_url=url, trust_env=False, verify=trusted, timeout=timeout)


class NoJsonError(Exception):
    """The bytes are no message, or hold what JSON cannot, such as a time after the year 9999."""


class _Failure(grpc.RpcError):
    def __init__(self, response: httpx.Response) -> None:
        self._body = response.json()
        assert response.status_code in _STATUSES[self._body["code"]]

    def code(self):
        return grpc.StatusCode[self._body["code"]]

    def details(self):
        return self._body["message"]

    def trailing_metadata(self):
        return ()


class HttpChannel:
    def __init__(self, url: str) -> None:
        self._session = session(url)

    def unary_unary(self, name, **_):
        method = _METHODS[name.rpartition("/")[2]]
        path = "/v1/" + "-".join(re.findall("[A-Z][a-z]+", method.name)).lower()

        def call(request, timeout, metadata=None):
            try:
                if isinstance(request, bytes):
                    request = GetMessageClass(method.input_type).FromString(request)
                fields = json_format.MessageToDict(request, preserving_proto_field_name=True)
            except (DecodeError, json_format.Error, ValueError):
                raise NoJsonError from None
            response = self._session.post(path, json=fields, headers=metadata, timeout=timeout)
            if response.status_code != 200:
                raise _Failure(response)
            return json_format.Parse(response.text, GetMessageClass(method.output_type)())

        return call

    def close(self) -> None:
        self._session.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class HttpClient(Client):
    """The Python client, with its calls sent as JSON."""

    def __init__(self, url: str, **options) -> None:
        super().__init__(url.partition("://")[2], **options)
        self._channel.close()
        self._channel = HttpChannel(url)
        self._stub = RecommenderStub(self._channel)
