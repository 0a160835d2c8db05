"""The API's messages, from their descriptors, so that any version of protobuf can load them."""
import keyword
from importlib import resources
from typing import Any, Iterator

from google.protobuf import descriptor_pb2, message_factory

Message = Any
Field = Any

_FILES = descriptor_pb2.FileDescriptorSet.FromString(
    resources.files(__package__).joinpath("api.binpb").read_bytes())
_CLASSES = message_factory.GetMessages(_FILES.file)

RunRequest = _CLASSES["gibbs.v1.RunRequest"]
RunResponse = _CLASSES["gibbs.v1.RunResponse"]
JOB = _CLASSES["gibbs.v1.Job"].DESCRIPTOR


def short_name(enum: Any, number: int) -> str:
    """PRIOR_TV_ANISOTROPIC is "tv-anisotropic". A newer server's value is its number, as text."""
    if number not in enum.values_by_number:
        return str(number)
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return str(enum.values_by_number[number].name).removeprefix(prefix).lower().replace("_", "-")


def choices(enum: Any) -> dict[str, int]:
    return {short_name(enum, value.number): value.number for value in enum.values[1:]}


def is_repeated(field: Field) -> bool:
    # Protobuf 7 has only the first, and versions before 6 only the second.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == 3)


def is_image(field: Field) -> bool:
    return field.message_type is not None and field.message_type.name == "Image"


def is_tuple(field: Field) -> bool:
    """A message of plain numbers, such as a box."""
    return field.message_type is not None and not any(
        inner.message_type or is_repeated(inner) for inner in field.message_type.fields)


def options(kind: str) -> dict[str, tuple[Field, ...]]:
    """A job's keywords, each with its path from Job. Messages named ...Options are opened up."""
    def walk(path: tuple[Field, ...]) -> Iterator[tuple[Field, ...]]:
        for field in path[-1].message_type.fields:
            if field.message_type and field.message_type.name.endswith("Options"):
                yield from walk((*path, field))
            elif field.name != "preview_interval":
                yield (*path, field)

    return {path[-1].name + "_" * keyword.iskeyword(path[-1].name): path
            for root in (kind, "options") for path in walk((JOB.fields_by_name[root],))}
