"""Makes a key and a certificate that signs itself. Importing this takes several MiB."""

import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class KeyPair(NamedTuple):
    hosts: frozenset[str]
    certificate: x509.Certificate
    key: bytes

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """Python's ssl reads keys from files only, and the pod's file system is read-only."""
        with os.fdopen(os.memfd_create("key-pair"), "wb", buffering=0) as file:
            file.write(self.certificate.public_bytes(Encoding.PEM) + self.key)
            yield Path(f"/proc/self/fd/{file.fileno()}")


def issue(hosts: frozenset[str], start: datetime, end: datetime) -> KeyPair:
    """The certificate is no authority: it can vouch for these names and nothing else."""
    key, serial = ec.generate_private_key(ec.SECP256R1()), x509.random_serial_number()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"spread-scheduler {serial:x}")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial, start, end)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, hosts)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return KeyPair(
        hosts, certificate, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
