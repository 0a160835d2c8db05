"""What a call gives back."""
from dataclasses import dataclass
from typing import Any, Callable, Iterable, Optional, Protocol, Sequence, Union

import numpy as np
from google.protobuf import json_format

from . import schema


@dataclass(frozen=True)
class Progress:
    """A measurement within a stage. `fraction` is of that stage, and `job_fraction` of the job."""
    stage: str
    fraction: float
    iteration: int
    seconds: float
    energy: float
    data_energy: float
    prior_energy: float
    lower_bound: Optional[float]
    stage_index: int = 0
    job_fraction: float = 0
    repeat: bool = False


class Bar(Protocol):
    """What is needed of a tqdm bar."""
    n: Any
    total: Any

    def update(self, n: Any) -> Any: ...
    def set_postfix_str(self, s: str, refresh: bool) -> Any: ...


Watcher = Union[Callable[[Progress], object], Bar]


class Result(np.ndarray):
    """A job's main result, as an array.

    `summary` has the energy and the chosen parameters, and `outputs` the others that were asked
    for: arrays, or bytes for files.
    """
    summary: dict[str, Any]
    outputs: dict[str, Any]

    def __array_finalize__(self, source: Any) -> None:
        self.summary = getattr(source, "summary", {})
        self.outputs = getattr(source, "outputs", {})

    def __array_wrap__(self, array: Any, *context: Any) -> Any:
        """What is computed from it is a plain array or number."""
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _result, (np.asarray(self), self.summary, self.outputs)


def _result(array: np.ndarray, summary: dict[str, Any], outputs: dict[str, Any]) -> Result:
    result = array.view(Result)
    result.summary = summary
    result.outputs = outputs
    return result


def _plain(field: schema.Field, value: Any) -> Any:
    """MessageToDict's second parameter, which keeps zeros, changed its name in protobuf 5."""
    if field.message_type == field.containing_type:
        return _flatten(value)
    if field.message_type:
        return json_format.MessageToDict(value, True, preserving_proto_field_name=True)
    return schema.short_name(field.enum_type, value) if field.enum_type else value


def _flatten(message: schema.Message) -> dict[str, Any]:
    """As the command line's --json."""
    flat: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if schema.is_repeated(field):
            flat[field.name] = [_plain(field, item) for item in value]
        elif field.message_type and not message.HasField(field.name):
            continue
        elif field.name == "scan":
            flat.update(_flatten(value))
        elif field.containing_oneof is None:
            flat[field.name] = _plain(field, value)
        elif not field.message_type:
            flat[field.name] = _plain(field, value) if message.HasField(field.name) else None
        else:
            flat.update(_flatten(value))
    return flat


def _show(progress: Progress, watcher: Watcher) -> None:
    if callable(watcher):
        watcher(progress)
    else:
        watcher.total = 100
        watcher.set_postfix_str(f"{progress.stage}, energy {progress.energy:.6g}", refresh=False)
        watcher.update(round(100 * progress.job_fraction) - watcher.n)


def _decode(name: str, output: schema.Message, data: np.ndarray) -> Any:
    if "." in name or not output.HasField("layout"):
        return data.tobytes()
    layout = output.layout
    dtype = np.dtype(_plain(layout.DESCRIPTOR.fields_by_name["type"], layout.type))
    return data.view(dtype.newbyteorder("<")).reshape(layout.shape)


def collect(events: Iterable[schema.Message], outputs: Sequence[str],
            watcher: Optional[Watcher]) -> Result:
    """Reads a call to its end."""
    names = "", *outputs
    whole = {}
    summary: dict[str, Any] = {}
    data, filled = np.empty(0, np.uint8), 0
    for event in events:
        kind = event.WhichOneof("event")
        if kind == "progress" and watcher is not None:
            _show(Progress(**_flatten(event.progress)), watcher)
        elif kind == "summary":
            summary = _flatten(event.summary)
        elif kind == "output":
            if filled == len(data):
                data, filled = np.empty(event.output.total_size, np.uint8), 0
            piece = np.frombuffer(event.output.data, np.uint8)
            data[filled:filled + len(piece)] = piece
            filled += len(piece)
            if filled == len(data):
                name = names[event.output.index]
                whole[name] = _decode(name, event.output, data)
    return _result(whole.pop("", np.empty(0)), summary, whole)
