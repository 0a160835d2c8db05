"""A server of this process's own, which ends with it."""
import atexit
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Optional


class Companion:
    """It listens on a socket in a private folder, so no other user can reach it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Optional["subprocess.Popen[bytes]"] = None
        self._folder = Path()
        self._owner = 0
        atexit.register(self._stop)

    def address(self) -> str:
        """Starts the server unless it is running."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._stop()
                self._start()
            return f"unix:{self._folder}/socket"

    def _start(self) -> None:
        program = shutil.which("gibbsd")
        if program is None:
            raise FileNotFoundError(
                "gibbsd is not on PATH; add its folder, or give server='HOST:PORT'")
        self._owner = os.getpid()
        self._folder = Path(tempfile.mkdtemp(prefix="gibbs-"))
        log = self._folder / "log"
        with log.open("wb") as sink:
            # Settings that are meant for a shared server stay out, and so does a terminal's Ctrl-C.
            self._process = subprocess.Popen(
                [program, "--companion", f"--listen=unix:{self._folder}/socket", "--metrics=",
                 "--grace_seconds=0"], stdin=subprocess.PIPE, stdout=sink, stderr=sink,
                env={key: text for key, text in os.environ.items() if not key.startswith("GIBBS_")},
                start_new_session=True)
        while b'"listening"' not in log.read_bytes():
            if self._process.poll() is not None:
                raise RuntimeError(f"{program} did not start: {log.read_text()}")
            time.sleep(0.002)

    def _stop(self) -> None:
        if self._process is not None and self._owner == os.getpid():
            self._process.kill()
            self._process.communicate()
            self._process = None
            shutil.rmtree(self._folder, ignore_errors=True)
