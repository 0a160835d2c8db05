"""Connections, and retries."""
import functools
import ipaddress
import random
import time
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence

import grpc

from . import schema
from .companion import Companion
from .request import Request
from .results import Result, Watcher, collect
from .tls import File, Settings, find_fault

_CHANNEL = [("grpc.enable_http_proxy", 0), ("grpc.lb_policy_name", "round_robin"),
            ("grpc.keepalive_time_ms", 20_000), ("grpc.http2.max_pings_without_data", 0),
            ("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 2000),
            ("grpc.dns_min_time_between_resolutions_ms", 1000),
            # A fixed window and large frames let a megabyte pass in one piece.
            ("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 4 << 20),
            ("grpc.http2.max_frame_size", 4 << 20)]
# A proxy reports a replica that died with any of these.
_BROKEN = "UNAVAILABLE", "CANCELLED", "INTERNAL", "UNKNOWN"
_MOST_UNANSWERED = 5
_SUSPECT = ("the connection broke twice while this job ran, so it is not sent again: it may be "
            "what brings the server down")


class Error(Exception):
    """A job failed. `code` is gRPC's, such as "RESOURCE_EXHAUSTED".

    `request_id` finds the job in the server's log, if it arrived there.
    """
    code = "UNKNOWN"
    request_id: Optional[str] = None


class InputError(Error, ValueError):
    """An input or option is at fault. The message starts with its name."""


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or address.startswith("unix:")


class Client:
    """A connection to HOST:PORT, or in turn to each address of HOST. Threads may share it.

    The `tls_` files and name imply TLS. A `token` is sent only over TLS or to loopback. While the
    server is busy or going away, a job is sent again for up to `retry_seconds`.
    """

    def __init__(self, address: str, *, tls: bool = False, tls_ca: File = None,
                 tls_cert: File = None, tls_key: File = None, tls_name: Optional[str] = None,
                 token: Optional[str] = None, retry_seconds: float = 60) -> None:
        tls = any((tls, tls_ca, tls_cert, tls_name))
        if bool(tls_cert) != bool(tls_key):
            raise ValueError("tls_cert and tls_key go together")
        if token and not tls and not _is_loopback(address):
            raise ValueError(f"will not send a token to {address} without TLS")
        port = address.rpartition(":")[2]
        if port.isdigit() and int(port) > 65535:
            raise ValueError(f"the port of {address} is not from 0 to 65535")
        token = (token or "").strip()
        # gRPC's own complaint would quote it.
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token has characters that no token has")
        if tls:
            files = [Path(file).read_bytes() if file else None
                     for file in (tls_ca, tls_key, tls_cert)]
            name = [("grpc.ssl_target_name_override", tls_name)] if tls_name else []
            self._channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(*files),
                                                [*_CHANNEL, *name])
        else:
            self._channel = grpc.insecure_channel(address, _CHANNEL)
        self._run = self._channel.stream_stream(
            "/gibbs.v1.GibbsService/Run", schema.RunRequest.SerializeToString,
            schema.RunResponse.FromString)
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        self._retry_seconds = retry_seconds
        self._address = address
        self._tls = Settings(tls, tls_ca, tls_cert, tls_key, tls_name)

    def close(self) -> None:
        self._channel.close()

    def run(self, request: Request, outputs: Sequence[str], progress: Optional[Watcher],
            deadline: Optional[float] = None) -> Result:
        end = time.monotonic() + (float("inf") if deadline is None else deadline)
        patience = float("inf")
        unanswered = broken_runs = 0
        while True:
            call = self._run(request.messages(), metadata=self._metadata,
                             timeout=None if deadline is None else end - time.monotonic())
            try:
                return collect(_events(call), outputs, progress)
            except _Failed as failed:
                started = failed.started
                trailers = dict(call.trailing_metadata() or ())
            finally:
                call.cancel()  # After Ctrl-C too, so that the server stops working.
            patience = min(patience, time.monotonic() + self._retry_seconds)
            code, message = call.code().name, call.details()
            wait = float("inf")
            if "gibbs-retry-after-ms" in trailers:
                wait, unanswered = int(trailers["gibbs-retry-after-ms"]) / 1000, 0
            elif code in _BROKEN and "gibbs-version" not in trailers:
                broken_runs += started
                if broken_runs == 2:
                    raise _error("ABORTED", _SUSPECT, trailers)
                wait = 0.05 * 2 ** unanswered if unanswered < _MOST_UNANSWERED else wait
                unanswered += 1
            # Clients that were refused together should not return together.
            wait *= random.SystemRandom().uniform(1, 2)
            if time.monotonic() + wait >= patience:
                if code == "UNAVAILABLE" and not started and "gibbs-version" not in trailers:
                    message = find_fault(self._address, self._tls) or message
                raise _error(code, message, trailers)
            time.sleep(max(0, min(wait, end - time.monotonic())))


def _error(code: str, message: str, trailers: dict[str, str]) -> Error:
    error = (InputError if code == "INVALID_ARGUMENT" else Error)(message)
    error.code = code
    error.request_id = trailers.get("gibbs-request-id")
    return error


class _Failed(Exception):
    """Of this call, and not of one that a progress callback makes."""

    def __init__(self, started: bool) -> None:
        self.started = started


def _events(call: Any) -> Iterator[schema.Message]:
    started = False
    try:
        for event in call:
            started = started or event.HasField("started")
            yield event
    except grpc.RpcError:
        raise _Failed(started) from None


_companion = Companion()
_connect = functools.lru_cache(maxsize=16)(Client)


def solve(kind: str, keywords: dict[str, Any]) -> Result:
    outputs = keywords["outputs"]
    outputs = [outputs] if isinstance(outputs, str) else list(outputs)
    request = Request(kind, keywords, outputs, keywords["rounded"])
    server = keywords["server"] or _companion.address()
    client = server if isinstance(server, Client) else _connect(server)
    return client.run(request, outputs, keywords["progress"], keywords["deadline"])
