from shortlist.internal.v1 import batches_pb2 as _batches_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ScoresRequest(_message.Message):
    __slots__ = ("version", "matrix", "ranker")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    MATRIX_FIELD_NUMBER: _ClassVar[int]
    RANKER_FIELD_NUMBER: _ClassVar[int]
    version: int
    matrix: _batches_pb2.Array
    ranker: str
    def __init__(self, version: _Optional[int] = ..., matrix: _Optional[_Union[_batches_pb2.Array, _Mapping]] = ..., ranker: _Optional[str] = ...) -> None: ...

class ContributionsRequest(_message.Message):
    __slots__ = ("version", "matrix", "ranker")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    MATRIX_FIELD_NUMBER: _ClassVar[int]
    RANKER_FIELD_NUMBER: _ClassVar[int]
    version: int
    matrix: _batches_pb2.Array
    ranker: str
    def __init__(self, version: _Optional[int] = ..., matrix: _Optional[_Union[_batches_pb2.Array, _Mapping]] = ..., ranker: _Optional[str] = ...) -> None: ...
