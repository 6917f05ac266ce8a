from shortlist.internal.v1 import batches_pb2 as _batches_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ShortlistRequest(_message.Message):
    __slots__ = ("version", "user_batch", "options")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    USER_BATCH_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    version: int
    user_batch: _batches_pb2.Batch
    options: _batches_pb2.RetrievalOptions
    def __init__(self, version: _Optional[int] = ..., user_batch: _Optional[_Union[_batches_pb2.Batch, _Mapping]] = ..., options: _Optional[_Union[_batches_pb2.RetrievalOptions, _Mapping]] = ...) -> None: ...

class RelatedRequest(_message.Message):
    __slots__ = ("version", "user_batch", "options", "relation", "items")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    USER_BATCH_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    RELATION_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    version: int
    user_batch: _batches_pb2.Batch
    options: _batches_pb2.RetrievalOptions
    relation: str
    items: _batches_pb2.Array
    def __init__(self, version: _Optional[int] = ..., user_batch: _Optional[_Union[_batches_pb2.Batch, _Mapping]] = ..., options: _Optional[_Union[_batches_pb2.RetrievalOptions, _Mapping]] = ..., relation: _Optional[str] = ..., items: _Optional[_Union[_batches_pb2.Array, _Mapping]] = ...) -> None: ...
