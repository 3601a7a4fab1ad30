"""Blocking HTTP to the store, with retries. Every route is idempotent, so any request may be repeated."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import BinaryIO, Self, TypeVar
from urllib.parse import urlsplit

from cloudletbench.errors import InputError, RunError
from cloudletbench.store.protocol import TOKEN_HEADER, StoreRefusal, StoreUnavailable, error_from_reply

T = TypeVar("T")

RETRY_SECONDS = 120.0
"""Seconds for which a request is retried: enough for the store's pod to be replaced."""
SOCKET_TIMEOUT = 60.0
CONNECT_TIMEOUT = 5.0
"""Short, since an attempt that was led to a pod which has gone is never answered, and a new one would be."""
BLOCK_BYTES = 1 << 20
_SLOWEST_BYTES_PER_SECOND = 500_000
"""The store answers an upload only once it has passed it on to its bucket."""


class _QuickToConnect(HTTPConnection):
    def connect(self) -> None:
        super().connect()
        self.sock.settimeout(SOCKET_TIMEOUT)


class StoreConnection:
    """Safe to share among threads. Sockets stay open between requests, one for each concurrent caller."""

    def __init__(
        self,
        connect: Callable[[], HTTPConnection],
        token: Callable[[], str | None],
        *,
        retry_for: float = RETRY_SECONDS,
    ) -> None:
        self._connect = connect
        self._token = token
        self._retry_for = retry_for
        self._idle: deque[HTTPConnection] = deque()

    @classmethod
    def to(cls, url: str, token_file: Path | None, *, retry_for: float = RETRY_SECONDS) -> Self:
        address = urlsplit(url)
        if address.scheme != "http" or not address.netloc:
            raise InputError(f"the store's address must start with http://, unlike {url}")
        return cls(
            lambda: _QuickToConnect(address.netloc, timeout=CONNECT_TIMEOUT, blocksize=BLOCK_BYTES),
            lambda: _read_token(token_file),
            retry_for=retry_for,
        )

    def request(
        self, method: str, route: str, body: bytes | Path | None = None, *, anonymous: bool = False
    ) -> bytes:
        return self._retrying(partial(self._once, method, route, body, HTTPResponse.read, anonymous))

    def get_unless(self, absent: str, route: str) -> bytes | None:
        """None where the store refuses with the reason `absent`."""
        try:
            return self.request("GET", route)
        except StoreRefusal as refusal:
            if refusal.reason == absent:
                return None
            raise

    def stream(self, route: str, consume: Callable[[HTTPResponse], T]) -> T:
        """`consume` starts again after a broken transfer. It must not let its own OSErrors escape."""
        return self._retrying(partial(self._once, "GET", route, None, consume, anonymous=False))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _retrying(self, request: Callable[[], T]) -> T:
        give_up_at = None
        pause = 0.0  # The first failure is usually a socket that the store closed while it was idle.
        while True:
            try:
                return request()
            except (OSError, HTTPException, StoreUnavailable) as error:
                give_up_at = give_up_at or time.monotonic() + self._retry_for
                if time.monotonic() + pause > give_up_at:
                    cause = str(error).removeprefix("the store is unavailable: ") or type(error).__name__
                    raise StoreUnavailable(
                        f"the store has been unavailable for {self._retry_for:g}s: {cause}"
                    ) from error
                time.sleep(pause)
                pause = min(2 * pause + 0.1, 2.0)

    def _once(
        self,
        method: str,
        route: str,
        body: bytes | Path | None,
        consume: Callable[[HTTPResponse], T],
        anonymous: bool,
    ) -> T:
        headers = {TOKEN_HEADER: token} if not anonymous and (token := self._token()) else {}
        with ExitStack() as stack:
            content = stack.enter_context(_open(body)) if isinstance(body, Path) else body
            size = body.stat().st_size if isinstance(body, Path) else len(body or b"")
            if isinstance(body, Path):
                headers["Content-Length"] = str(size)
            connection = self._take()
            try:
                # A refusal can come, and close the socket, before a long body has been sent.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, route, content, headers)
                if size > BLOCK_BYTES and (socket := connection.sock):
                    allowed = SOCKET_TIMEOUT + size / _SLOWEST_BYTES_PER_SECOND
                    socket.settimeout(max(socket.gettimeout() or 0, allowed))
                reply = connection.getresponse()
                outcome = (
                    consume(reply) if reply.status < 300 else error_from_reply(reply.status, reply.read())
                )
                reply.read()
            except BaseException:
                connection.close()
                raise
        self._idle.append(connection)
        if isinstance(outcome, RunError):
            raise outcome
        return outcome

    def _take(self) -> HTTPConnection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise RunError(f"cannot read {path}: {error.strerror}") from error


def _read_token(token_file: Path | None) -> str | None:
    """Read for each request, since the kubelet rotates it."""
    if token_file is None:
        return None
    with _open(token_file) as file:
        return file.read().decode().strip()
