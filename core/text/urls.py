"""Questions about a URL that model servers and attached servers share."""

import ipaddress
from urllib.parse import urlsplit


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def without_credentials(url: str) -> str:
    """The URL as it may be shown and stored: no user, password or query."""
    parts = urlsplit(url)
    host_and_port = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host_and_port, query="", fragment="").geturl()
