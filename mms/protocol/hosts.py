"""Telling this machine from others. It is apart from `asgi` so that commands need not load trio."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Whether a lowercase name or an address is this machine's alone."""
    if host in ("127.0.0.1", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
