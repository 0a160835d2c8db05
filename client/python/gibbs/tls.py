"""Why TLS fails with a server, of which gRPC says only that it could not connect."""
import os
import socket
import ssl
from dataclasses import dataclass
from typing import Optional, Union

File = Union[str, "os.PathLike[str]", None]


@dataclass(frozen=True)
class Settings:
    used: bool
    authority: File
    certificate: File
    key: File
    name: Optional[str]


def find_fault(address: str, settings: Settings) -> Optional[str]:
    """Shakes hands once more, and sends nothing else."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]")
    verified = False
    try:
        context = ssl.create_default_context(cafile=settings.authority)
        context.set_alpn_protocols(["h2"])
        if settings.certificate:
            context.load_cert_chain(settings.certificate, settings.key, "")
        with socket.create_connection((host, int(port)), 1) as plain:
            with context.wrap_socket(plain, server_hostname=settings.name or host) as secure:
                verified = True
                if secure.recv(1) and settings.used:
                    return None
    except ssl.SSLCertVerificationError as error:
        if settings.used:
            return f"the server's certificate is not trusted: {error.verify_message}"
    except (OSError, ValueError) as error:
        if not verified:
            other_protocol = getattr(error, "reason", "") == "WRONG_VERSION_NUMBER"
            return "the server does not speak TLS" if settings.used and other_protocol else None
    if not settings.used:
        return "the server speaks TLS, but this client was not told to"
    return ("the server does not accept this client's certificate" if settings.certificate
            else "the server needs a certificate from this client")
