"""A daemon that listens for TLS on loopback, and what its client needs."""

import re
from pathlib import Path

from support.certificates import Authority, Certificate
from support.process import Process
from support.product import Product
from support.waiting import wait_until


def listening_port(daemon: Process) -> int:
    return int(wait_until(lambda: re.search(r"listening on \S+:(\d+)\n", daemon.stderr))[1])


def serve_tls(
    product: Product,
    authority: Authority,
    *flags: str,
    client: str = "operator",
    role: str = "admin",
    name: str = "IP:127.0.0.1",
) -> int:
    """Starts a daemon that knows one client, and returns its port."""
    own = authority.issue("node", name)
    config = product.directory / "rocprofd.toml"
    config.write_text(f'[[client]]\nname = "{client}"\nrole = "{role}"\n')
    files = [f"--tls-cert={own.cert}", f"--tls-key={own.key}", f"--tls-client-ca={authority.cert}"]
    daemon = product.start_daemon(f"--config={config}", "--listen=127.0.0.1:0", *files, *flags)
    return listening_port(daemon)


def tls_variables(certificate: Certificate, authority: Authority) -> dict[str, Path]:
    files = {"CERT": certificate.cert, "KEY": certificate.key, "CA": authority.cert}
    return {f"ROCPROFD_TLS_{name}": path for name, path in files.items()}
