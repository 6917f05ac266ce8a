from shortlist.internal.v1 import batches_pb2 as _batches_pb2
from shortlist.v1 import recommender_pb2 as _recommender_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UserRequest(_message.Message):
    __slots__ = ("user_id", "session", "excluded")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    EXCLUDED_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    session: _containers.RepeatedScalarFieldContainer[int]
    excluded: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, user_id: _Optional[str] = ..., session: _Optional[_Iterable[int]] = ..., excluded: _Optional[_Iterable[int]] = ...) -> None: ...

class UserBatchRequest(_message.Message):
    __slots__ = ("version", "requests", "layout")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    version: int
    requests: _containers.RepeatedCompositeFieldContainer[UserRequest]
    layout: int
    def __init__(self, version: _Optional[int] = ..., requests: _Optional[_Iterable[_Union[UserRequest, _Mapping]]] = ..., layout: _Optional[int] = ...) -> None: ...

class MatrixRequest(_message.Message):
    __slots__ = ("version", "user_batch", "shortlist", "ranker")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    USER_BATCH_FIELD_NUMBER: _ClassVar[int]
    SHORTLIST_FIELD_NUMBER: _ClassVar[int]
    RANKER_FIELD_NUMBER: _ClassVar[int]
    version: int
    user_batch: _batches_pb2.Batch
    shortlist: _batches_pb2.Batch
    ranker: str
    def __init__(self, version: _Optional[int] = ..., user_batch: _Optional[_Union[_batches_pb2.Batch, _Mapping]] = ..., shortlist: _Optional[_Union[_batches_pb2.Batch, _Mapping]] = ..., ranker: _Optional[str] = ...) -> None: ...

class TrendingRequest(_message.Message):
    __slots__ = ("version", "user_batch", "options")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    USER_BATCH_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    version: int
    user_batch: _batches_pb2.Batch
    options: _batches_pb2.RetrievalOptions
    def __init__(self, version: _Optional[int] = ..., user_batch: _Optional[_Union[_batches_pb2.Batch, _Mapping]] = ..., options: _Optional[_Union[_batches_pb2.RetrievalOptions, _Mapping]] = ...) -> None: ...

class Impression(_message.Message):
    __slots__ = ("recommendation_id", "experiment", "arm", "user_id", "time", "model_version", "fell_back", "degraded", "packed_items")
    RECOMMENDATION_ID_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    ARM_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    FELL_BACK_FIELD_NUMBER: _ClassVar[int]
    DEGRADED_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    recommendation_id: str
    experiment: str
    arm: int
    user_id: str
    time: int
    model_version: int
    fell_back: bool
    degraded: bool
    packed_items: bytes
    def __init__(self, recommendation_id: _Optional[str] = ..., experiment: _Optional[str] = ..., arm: _Optional[int] = ..., user_id: _Optional[str] = ..., time: _Optional[int] = ..., model_version: _Optional[int] = ..., fell_back: _Optional[bool] = ..., degraded: _Optional[bool] = ..., packed_items: _Optional[bytes] = ...) -> None: ...

class RecordImpressionsRequest(_message.Message):
    __slots__ = ("impressions",)
    IMPRESSIONS_FIELD_NUMBER: _ClassVar[int]
    impressions: _containers.RepeatedCompositeFieldContainer[Impression]
    def __init__(self, impressions: _Optional[_Iterable[_Union[Impression, _Mapping]]] = ...) -> None: ...

class RecordImpressionsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
