"""A service as a table of methods, which knows nothing of how calls arrive."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from shortlist.store.keys import Scope

Handler = Callable[[Any], Message]
Handlers = Mapping[str, Handler]

WRITE_NEEDS = {
    "RecordEvents": Scope.WRITE,
    "UpsertItems": Scope.WRITE,
    "UpsertUsers": Scope.WRITE,
    "MergeUsers": Scope.WRITE,
    "DeleteUser": Scope.ADMIN,
    "RecordImpressions": Scope.WRITE,  # Internal: the public service has no such method.
}


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    request_type: type[Message]
    handler: Handler
    """Takes the request and returns the response. It fails by raising a `ShortlistError`."""
    need: Scope
    """The scope that a key must allow."""

    @property
    def writes(self) -> bool:
        return self.need is not Scope.READ


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    """The full name in the protos, such as `shortlist.v1.Recommender`."""
    methods: tuple[Method, ...]

    @classmethod
    def from_descriptor(
        cls, descriptor: ServiceDescriptor, reads: Handlers, writes: Handlers | None = None
    ) -> "Service":
        """Build a service. Every method in the proto needs a handler, and every write an entry in `WRITE_NEEDS`."""
        handlers = {name: (handler, Scope.READ) for name, handler in reads.items()}
        handlers |= {name: (handler, WRITE_NEEDS[name]) for name, handler in (writes or {}).items()}
        return cls(
            descriptor.full_name,
            tuple(Method(m.name, GetMessageClass(m.input_type), *handlers[m.name]) for m in descriptor.methods),
        )
