"""How a service is set up."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

TOKEN_VARIABLE = "GRAPHTIDE_TOKEN"
METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


@dataclass(frozen=True)
class Settings:
    """The store and the limits. Without a token, only requests to loopback are answered."""

    model: Path
    token: str | None = field(default=None, repr=False)
    read_only: bool = False
    max_body: int = 4 << 20
    max_edges: int = 50_000
    max_queue: int = 64
    max_connections: int = 512
    max_wait: int = 30
    n_jobs: int | None = None


def is_loopback(host: str) -> bool:
    """Whether a name or an address means this machine. No name is looked up.

    >>> is_loopback("localhost"), is_loopback("::1"), is_loopback("localhost.example")
    (True, True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
