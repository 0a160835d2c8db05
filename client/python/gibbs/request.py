"""From keywords to the messages of a call."""
import io
import os
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence, Union

import numpy as np
from google.protobuf import json_format
from numpy.typing import ArrayLike

from . import schema

Input = Union[ArrayLike, str, "os.PathLike[str]", bytes]
"""An array, the path of a file, or a file's bytes."""

CHUNK_BYTES = 1 << 20
# Outputs that are not in the input's units, and so stay floats.
_SHARES = ("confidence", "edges", "matte", "marginals", "gain", "save-kernel", "complex",
           "save-maps")


def _file_bytes(name: str, value: Input) -> memoryview:
    if isinstance(value, bytes):
        return memoryview(value)
    if isinstance(value, (str, os.PathLike)):
        return memoryview(Path(value).read_bytes())
    if np.ma.is_masked(value):
        raise ValueError(f"{name}: masked values would count as data; give the file, whose no-data "
                         "value is understood, or array.filled() and a mask")
    file = io.BytesIO()
    np.save(file, np.asarray(value), allow_pickle=False)
    # A view of the file itself would keep it from closing while a traceback holds the view.
    return memoryview(file.getvalue())


def _choose(name: str, field: schema.Field, value: str) -> int:
    valid = schema.choices(field.enum_type)
    number = valid.get(str(value).lower().replace("_", "-"))
    if number is None:
        raise ValueError(f"{name}: {value!r} is not one of {', '.join(valid)}")
    return number


def _set(message: schema.Message, field: schema.Field, value: Any) -> None:
    if schema.is_tuple(field):
        parts = field.message_type.fields
        if len(value) != len(parts):
            raise ValueError(f"{field.name}: give ({', '.join(part.name for part in parts)})")
        for part, item in zip(parts, value):
            _set(getattr(message, field.name), part, item)
    elif field.message_type:
        json_format.ParseDict(value, getattr(message, field.name))
    elif schema.is_repeated(field):
        getattr(message, field.name).extend(value)
    elif field.enum_type:
        setattr(message, field.name, _choose(field.name, field, value))
    else:
        try:
            setattr(message, field.name, value.item() if isinstance(value, np.generic) else value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{field.name}: {error}") from None


def _spell_out(keywords: Mapping[str, Any]) -> Mapping[str, Any]:
    """An MRF's matrix may be a word, and its weights one number."""
    spelt = dict(keywords)
    pairwise = spelt.get("pairwise")
    if isinstance(pairwise, str) and pairwise in ("potts", "linear", "quadratic"):
        spelt["pairwise_shape"] = spelt.pop("pairwise")
    if isinstance(spelt.get("weights"), (int, float, np.number)):
        spelt["weight"] = spelt.pop("weights")
    return spelt


class Request:
    """A job, whose inputs follow it in chunks. It can be sent again."""

    def __init__(self, kind: str, keywords: Mapping[str, Any], outputs: Sequence[str],
                 rounded: bool) -> None:
        self._first = schema.RunRequest()
        self._inputs: dict[str, memoryview] = {}
        getattr(self._first.job, kind).SetInParent()
        keywords = _spell_out(keywords) if kind == "mrf" else keywords
        for name, path in schema.options(kind).items():
            if keywords.get(name) is None:
                continue
            message = self._first.job
            for parent in path[:-1]:
                message = getattr(message, parent.name)
            if schema.is_image(path[-1]):
                self._add_images(path, getattr(message, name), keywords[name])
            else:
                _set(message, path[-1], keywords[name])
        for output in "", *outputs:
            self._add_output(output, rounded)

    def _add_images(self, path: Sequence[schema.Field], target: schema.Message,
                    value: Any) -> None:
        name, field = ".".join(part.name for part in path), path[-1]
        if not schema.is_repeated(field):
            return self._add_image(name, target, value)
        if field.name == "frames" and isinstance(value, np.ndarray) and value.ndim > 2:
            raise TypeError("frames: give list(array) for a stack, or [array] for one frame")
        for index, item in enumerate(value if isinstance(value, (list, tuple)) else [value]):
            self._add_image(f"{name}[{index}]", target.add(), item)

    def _add_image(self, name: str, image: schema.Message, value: Input) -> None:
        self._inputs[name] = _file_bytes(name, value)
        image.SetInParent()
        image.chunked_size = len(self._inputs[name])

    def _add_output(self, name: str, rounded: bool) -> None:
        request = self._first.job.outputs.add()
        kind, _, extension = name.partition(".")
        for key, value in ("kind", kind), ("format", extension):
            if value:
                field = request.DESCRIPTOR.fields_by_name[key]
                setattr(request, key, _choose("outputs", field, value))
        request.rounded = rounded and kind.replace("_", "-") not in _SHARES

    def messages(self) -> Iterator[schema.Message]:
        yield self._first
        for name, data in self._inputs.items():
            for start in range(0, len(data), CHUNK_BYTES):
                message = schema.RunRequest()
                message.chunk.field = name
                message.chunk.data = bytes(data[start:start + CHUNK_BYTES])
                yield message
