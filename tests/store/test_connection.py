"""A store that is slow, and one that is not there at all."""

import socket
import threading
import time
from contextlib import closing

import pytest

from cloudletbench.store import connection
from cloudletbench.store.protocol import StoreUnavailable


@pytest.fixture
def listener(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT", 0.1)
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server:
        yield server


def ask(listener):
    url = "http://{}:{}".format(*listener.getsockname())
    with closing(connection.StoreConnection.to(url, None, retry_for=0)) as store:
        return store.request("GET", "/")


@pytest.mark.timeout(connection.SOCKET_TIMEOUT / 2)
def test_an_attempt_to_connect_that_nobody_answers_is_soon_given_up(listener):
    # With its backlog full, the kernel drops the next one's packets, as a pod that has gone would.
    with socket.create_connection(listener.getsockname()), pytest.raises(StoreUnavailable, match="timed out"):
        ask(listener)


def test_a_reply_may_take_longer_than_connecting(listener):
    def answer_late():
        with listener.accept()[0] as peer:
            peer.recv(4096)
            time.sleep(0.4)
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nlate")

    threading.Thread(target=answer_late, daemon=True).start()
    assert ask(listener) == b"late"
