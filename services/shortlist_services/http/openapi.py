"""The OpenAPI document, derived from the protos' descriptors."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from shortlist_services.http.bodies import JSON
from shortlist_services.http.failures import STATUSES
from shortlist_services.http.methods import path_of
from shortlist_services.runtime.service import Service

JsonSchema = dict[str, Any]

_SCALARS: dict[int, JsonSchema] = {
    FieldDescriptor.TYPE_STRING: {"type": "string"},
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32"},
}
_WELL_KNOWN: dict[str, JsonSchema] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Struct": {"type": "object", "additionalProperties": True},
}
_FAILURE: JsonSchema = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {
        "code": {"type": "string", "enum": [code.name for code in STATUSES]},
        "message": {"type": "string", "description": "The cause and the cure."},
    },
}


def openapi_document(service: Service) -> JsonSchema:
    described = descriptor_pool.Default().FindServiceByName(service.name)
    schemas, paths = {"Failure": _FAILURE}, {}
    for method in service.methods:
        request = _reference(described.methods_by_name[method.name].input_type, schemas)
        response = _reference(described.methods_by_name[method.name].output_type, schemas)
        operation = {
            "operationId": method.name,
            "description": f"Once there are API keys, it needs one that allows `{method.need}`.",
            "requestBody": {"required": True, **_content(request)},
            "responses": {
                "200": {"description": HTTPStatus.OK.phrase, **_content(response)},
                "default": {"description": "Refused or failed", **_content(_named("Failure"))},
            },
        }
        paths[path_of(method.name)] = {"post": operation}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Shortlist", "description": f"{service.name} over HTTP.", "version": version("shortlist")},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{"key": []}, {}],
    }


def _reference(message: Descriptor, schemas: dict[str, JsonSchema]) -> JsonSchema:
    """Return a reference to the message's schema, and add that to `schemas`, with those of its fields."""
    if message.full_name in _WELL_KNOWN:
        return _WELL_KNOWN[message.full_name]
    if message.name not in schemas:
        # A request with an unknown field is refused, but an answer may gain fields in a later release.
        closed = {"additionalProperties": False} if message.name.endswith("Request") else {}
        schema = schemas[message.name] = {"type": "object", **closed}
        schema["properties"] = {field.name: _field(field, schemas) for field in message.fields}
    return _named(message.name)


def _field(field: FieldDescriptor, schemas: dict[str, JsonSchema]) -> JsonSchema:
    if field.message_type:
        one = _reference(field.message_type, schemas)
    elif field.enum_type:
        schemas[field.enum_type.name] = {"type": "string", "enum": [value.name for value in field.enum_type.values]}
        one = _named(field.enum_type.name)
    else:
        one = _SCALARS[field.type]
    return {"type": "array", "items": one} if field.is_repeated else one


def _named(name: str) -> JsonSchema:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: JsonSchema) -> JsonSchema:
    return {"content": {JSON: {"schema": schema}}}
