"""A certificate authority, made with the openssl command."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]


def _openssl(*arguments: str | Path) -> None:
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)


@dataclass(frozen=True)
class Certificate:
    cert: Path
    key: Path


class Authority:
    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self.cert, self._key = directory / "ca.crt", directory / "ca.key"
        files: list[str | Path] = ["-keyout", self._key, "-out", self.cert]
        _openssl("req", "-x509", *NEW_KEY, "-subj", f"/CN={directory.name}", *files)

    def issue(self, name: str, *other_names: str, expired: bool = False) -> Certificate:
        """`other_names` are subject alternative names, such as "DNS:localhost"."""
        cert, key, request = (self.cert.with_name(f"{name}.{end}") for end in ("crt", "key", "csr"))
        names = ["-addext", "subjectAltName=" + ",".join(other_names)] if other_names else []
        _openssl("req", *NEW_KEY, "-subj", f"/CN={name}", *names, "-keyout", key, "-out", request)
        signer: list[str | Path] = ["-CA", self.cert, "-CAkey", self._key]
        terms = ["-days", "-1" if expired else "2", "-copy_extensions", "copy"]
        _openssl("x509", "-req", "-in", request, *signer, *terms, "-out", cert)
        return Certificate(cert, key)
