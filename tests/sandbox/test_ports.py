import socket

import pytest

from spread_scheduler.sandbox import ports
from spread_scheduler.sandbox.errors import SandboxError


def test_a_reserved_port_is_not_given_out_again_though_nothing_listens(monkeypatch):
    with ports.reserved_port() as port:
        monkeypatch.setattr(ports, "_PORTS", [port] * 100)
        with pytest.raises(SandboxError, match="no free port"), ports.reserved_port():
            pass


def test_a_port_that_a_server_listens_on_is_not_given_out(monkeypatch):
    with socket.create_server((ports.LOOPBACK, 0)) as server:
        monkeypatch.setattr(ports, "_PORTS", [server.getsockname()[1]] * 100)
        with pytest.raises(SandboxError, match="no free port"), ports.reserved_port():
            pass
