"""denoise.py ADDRESS INPUT OUTPUT.png: a job of any size, with stock generated stubs."""
import sys
from pathlib import Path
from typing import Any, Iterator

import grpc
from gibbs.v1 import service_pb2, service_pb2_grpc

CHUNK_BYTES = 1 << 20


def requests(file: bytes) -> Iterator[Any]:
    yield service_pb2.RunRequest(job={"denoise": {"image": {"chunked_size": len(file)}},
                                      "outputs": [{"format": "FORMAT_PNG"}]})
    for start in range(0, len(file), CHUNK_BYTES):
        yield service_pb2.RunRequest(
            chunk={"field": "denoise.image", "data": file[start:start + CHUNK_BYTES]})


address, source, target = sys.argv[1:]
stub = service_pb2_grpc.GibbsServiceStub(grpc.insecure_channel(address))
pieces = []
for event in stub.Run(requests(Path(source).read_bytes())):
    if event.HasField("output"):
        pieces.append(event.output.data)
    elif event.HasField("summary"):
        print("sigma", event.summary.restoration.sigma)
Path(target).write_bytes(b"".join(pieces))
