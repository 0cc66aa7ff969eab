"""The certificate of a TLS port, which can be replaced while it listens."""

import asyncio
import ssl
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import structlog

from spread_scheduler.service.http_server import Address, CannotListen

REREAD_SECONDS = 2.0

log = structlog.get_logger()


class TlsOptions(NamedTuple):
    address: Address
    certificates: Path | None  # without it, the replica makes its own


class Certificate(ABC):
    """`tls` is what to listen with. Each new connection gets the pair that was loaded last."""

    def __init__(self) -> None:
        self.ready = False
        self.tls = self._current = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.sni_callback = self._choose

    def _choose(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = self._current

    def load(self, certificate: Path, key: Path) -> None:
        """Raises OSError, and keeps the earlier pair, if these cannot be read or do not match."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key, password="")  # or OpenSSL would prompt for one
        self._current, self.ready = tls, True

    @abstractmethod
    async def keep_current(self) -> None:
        """Loads each renewed pair, for ever."""


class CertificateFiles(Certificate):
    """tls.crt and tls.key in a folder, such as a Secret's volume that cert-manager fills."""

    def __init__(self, folder: Path, use: str) -> None:
        """The folder may still be empty: scheduling does not wait for a certificate."""
        super().__init__()
        self._use = use
        self._folder = folder
        self._loaded: list[bytes] = []
        if (trouble := self._reload()) and not folder.is_dir():
            raise CannotListen(trouble)

    def _reload(self) -> str:
        files = self._folder / "tls.crt", self._folder / "tls.key"
        try:
            contents = [file.read_bytes() for file in files]
            if contents != self._loaded:
                self.load(*files)
                self._loaded = contents
                log.info(f"{self._use} certificate loaded", folder=str(self._folder))
        except ssl.SSLError as error:
            return f"{self._folder}: tls.crt and tls.key are no matching pair in PEM: {error}"
        except OSError as error:
            return f"cannot read {error.filename or self._folder}: {error.strerror}"
        return ""

    async def keep_current(self) -> None:
        reported = ""
        while True:
            await asyncio.sleep(REREAD_SECONDS)
            trouble = self._reload()
            if trouble and trouble != reported:
                log.warning(f"{self._use} certificate not renewed", error=trouble)
            reported = trouble
