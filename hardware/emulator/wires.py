"""The virtual board's end of a cable: a pseudo-terminal or a loopback socket."""

import contextlib
import os
import select
import socket
import time
from pathlib import Path
from typing import Protocol

from twin.errors import InputError

_BLOCKED_S = 0.2  # output that the host leaves unread for longer is lost, as from a UART


class Wire(Protocol):
    port: str  # what the host opens
    is_open: bool  # at the host's end, as of the last read

    def plug(self) -> None: ...

    def unplug(self) -> None: ...

    def read(self, wait_s: float) -> bytes: ...

    def write(self, data: bytes) -> None: ...


class Terminal:
    """A new pseudo-terminal may get another name, so `link` gives one that outlasts an unplugged cable."""

    def __init__(self, link: Path | None = None) -> None:
        if not hasattr(os, "openpty"):
            raise InputError("this system has no pseudo-terminals: use --tcp")
        if link and os.path.lexists(link):
            raise InputError(f"{link}: exists already; choose another name for the link")
        self.port, self.is_open, self._link, self._master = "", False, link, -1

    def plug(self) -> None:
        import tty  # not on Windows

        self._master, slave = os.openpty()
        tty.setraw(slave)
        name = os.ttyname(slave)
        os.close(slave)  # so that reads fail until a host opens it
        os.set_blocking(self._master, False)
        if self._link:
            self._link.symlink_to(name)
        self.port = str(self._link or name)

    def unplug(self) -> None:
        if self._master >= 0:
            if self._link and self._link.is_symlink():
                self._link.unlink()
            os.close(self._master)
        self._master, self.is_open = -1, False

    def read(self, wait_s: float) -> bytes:
        data, was_open = b"", self.is_open
        if self._master >= 0:
            readable = select.select([self._master], [], [], wait_s if was_open else 0)[0]
            with contextlib.suppress(OSError):
                data = os.read(self._master, 4096) if readable else b""
            self.is_open = bool(data) or not readable
        if not (self.is_open or was_open):
            time.sleep(wait_s)
        return data

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            while data and self.is_open and select.select([], [self._master], [], _BLOCKED_S)[1]:
                data = data[os.write(self._master, data) :]


class Socket:
    """Serves one host at a time, on the loopback interface alone."""

    def __init__(self, number: int) -> None:
        if not 0 <= number <= 65535:
            raise InputError(f"the TCP port must be from 0 to 65535, not {number}")
        self.port, self.is_open, self._number = "", False, number
        self._server: socket.socket | None = None
        self._host: socket.socket | None = None

    def plug(self) -> None:
        try:
            self._server = socket.create_server(("127.0.0.1", self._number))
        except OSError as error:
            raise InputError(f"cannot listen on TCP port {self._number}: {error.strerror}") from error
        self._number = self._server.getsockname()[1]
        self.port = f"socket://127.0.0.1:{self._number}"

    def unplug(self) -> None:
        self._hang_up()
        if self._server:
            self._server.close()
        self._server = None

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
        self._host, self.is_open = None, False

    def read(self, wait_s: float) -> bytes:
        data = b""
        if self._host and select.select([self._host], [], [], wait_s)[0]:
            with contextlib.suppress(OSError):
                data = self._host.recv(4096)
            if not data:
                self._hang_up()
        elif self._server is None:
            time.sleep(wait_s)
        elif not self._host and select.select([self._server], [], [], wait_s)[0]:
            self._host, self.is_open = self._server.accept()[0], True
            self._host.settimeout(_BLOCKED_S)
            self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return data

    def write(self, data: bytes) -> None:
        if self._host:
            with contextlib.suppress(OSError):
                self._host.sendall(data)
