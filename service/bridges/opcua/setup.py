"""The `[opcua]` table with its secrets read, as the server's process gets it."""

import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from boltwatch.service.config.bridges import OpcUaSettings
from boltwatch.service.errors import RefusalError

_KEY_BITS = range(2048, 4097)
"""What all three of the server's security policies allow."""


@dataclass(frozen=True)
class Security:
    certificate_der: bytes
    key_der: bytes = field(repr=False)
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class OpcUaSetup:
    host: str
    port: int
    application_uri: str
    security: Security | None

    @classmethod
    def of(cls, settings: OpcUaSettings) -> Self:
        address = settings.host, settings.port
        if not (settings.tls_certificate and settings.tls_key and settings.username):
            return cls(*address, f"urn:{socket.gethostname()}:boltwatch", None)
        password = settings.password.get_secret_value() if settings.password else ""
        if not password:
            raise RefusalError("the password is empty")
        try:
            uri, certificate, key = _read_pair(settings.tls_certificate, settings.tls_key)
        except (OSError, TypeError, ValueError) as error:
            cause = str(error).partition(" See http")[0]
            raise RefusalError(f"cannot use tls_certificate and tls_key: {cause}") from error
        return cls(*address, uri, Security(certificate, key, settings.username, password))


def _read_pair(certificate_file: Path, key_file: Path) -> tuple[str, bytes, bytes]:
    """The application's URI, which clients compare with the certificate's, and both as DER."""
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

    content = certificate_file.read_bytes()
    is_pem = b"-----BEGIN" in content
    load = x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate
    certificate = load(content)
    content = key_file.read_bytes()
    is_pem = b"-----BEGIN" in content
    key = (forms.load_pem_private_key if is_pem else forms.load_der_private_key)(content, None)
    if not isinstance(key, RSAPrivateKey) or key.key_size not in _KEY_BITS:
        raise ValueError("the key must be RSA, of 2,048 to 4,096 bits")
    if key.public_key() != certificate.public_key():
        raise ValueError("the key is not the certificate's")
    uris = [
        uri
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier)
    ]
    if not uris:
        raise ValueError("the certificate's subjectAltName needs a URI, such as urn:HOST:boltwatch")
    key_der = key.private_bytes(forms.Encoding.DER, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    return uris[0], certificate.public_bytes(forms.Encoding.DER), key_der
