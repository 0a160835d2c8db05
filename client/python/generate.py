"""generate.py API.binpb PACKAGE: writes the two files of the package that come from the protos."""
import itertools
import sys
import textwrap
from pathlib import Path
from typing import Any, Iterator

from google.protobuf import descriptor_pb2

HEADER = '''"""A function for each job. generate.py writes this file from the protos."""
from typing import Any, Literal, Mapping, Optional, Sequence, Union

from .client import Client, solve
from .request import Input
from .results import Result, Watcher

Inputs = Union[Input, Sequence[Input]]'''
CALL = ["outputs: Sequence[str] = ()", "rounded: bool = True", "progress: Optional[Watcher] = None",
        "server: Union[str, Client, None] = None", "deadline: Optional[float] = None"]
CALL_HELP = ['outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".',
             "rounded: Give pictures the input's type. Otherwise they are float32, unclipped.",
             "progress: A function that takes each `Progress`, or a tqdm bar.",
             "server: HOST:PORT or a `Client`. Default: a server of this process's own.",
             "deadline: Fail after so many seconds, waiting included. Default: no limit."]


def wrap(text: str, indent: int, more: int) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=" " * indent, break_on_hyphens=False,
                         subsequent_indent=" " * (indent + more))


def comments_of(files: Any) -> dict[str, str]:
    """By each field's full name. Its location is (4, message, 2, field)."""
    comments = {}
    for file in files.file:
        for location in file.source_code_info.location:
            if len(location.path) == 4 and location.path[::2] == [4, 2]:
                message = file.message_type[location.path[1]]
                name = f"{file.package}.{message.name}.{message.field[location.path[3]].name}"
                comments[name] = " ".join(location.leading_comments.split())
    return comments


def type_of(field: Any, schema: Any) -> str:
    if schema.is_image(field):
        return "Inputs" if schema.is_repeated(field) else "Input"
    if schema.is_tuple(field):
        return f"tuple[{', '.join(type_of(part, schema) for part in field.message_type.fields)}]"
    if field.message_type:
        return "Mapping[str, Any]"
    if field.enum_type:
        return f"Literal{list(schema.choices(field.enum_type))}".replace("'", '"')
    scalar = {field.CPPTYPE_DOUBLE: "float", field.CPPTYPE_BOOL: "bool",
              field.CPPTYPE_STRING: "str"}.get(field.cpp_type, "int")
    return f"Sequence[{scalar}]" if schema.is_repeated(field) else scalar


def function(job: Any, comments: dict[str, str], schema: Any) -> Iterator[str]:
    """The images with which a spec starts may be given by position."""
    fields = {name: path[-1] for name, path in schema.options(job.name).items()}
    parameters = [f"{name}: Optional[{type_of(field, schema)}] = None" if index
                  else f"{name}: {type_of(field, schema)}"
                  for index, (name, field) in enumerate(fields.items())]
    parameters.insert(len(list(itertools.takewhile(schema.is_image, fields.values()))), "*")
    yield from ("", "", f"def {job.name}(")
    for parameter in parameters + CALL:
        start, bracket, rest = parameter.partition("Literal[")
        long = len(parameter) > 95
        yield from (["    " + start + bracket, *wrap(rest + ",", 8, 0)] if long
                    else [f"    {parameter},"])
    yield from (") -> Result:", f'    """{comments[job.full_name]}', "", "    Args:")
    for line in [f"{name}: {comments[field.full_name]}" for name, field in fields.items()]:
        yield from wrap(line, 8, 4)
    yield from (" " * 8 + line for line in CALL_HELP)
    yield from ('    """', f'    return solve("{job.name}", locals())')


def main() -> None:
    files = descriptor_pb2.FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes())
    package = Path(sys.argv[2])
    comments = comments_of(files)
    for file in files.file:
        file.ClearField("source_code_info")
    (package / "api.binpb").write_bytes(files.SerializeToString(deterministic=True))
    sys.path.insert(0, str(package.parent))
    from gibbs import schema
    jobs = schema.JOB.oneofs_by_name["kind"].fields
    lines = [HEADER, "", *wrap(f"__all__ = {[job.name for job in jobs]}".replace("'", '"'), 0, 11)]
    for job in jobs:
        lines += function(job, comments, schema)
    (package / "jobs.py").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
