"""Which addresses a document or a redirect may lead to."""

import ipaddress
import socket
from typing import Any

REFUSAL = "it leads to a private address other than the one you typed"

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV4_COMPATIBLE = ipaddress.ip_network("::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return False
        if ip in _NAT64 or ip in _IPV4_COMPATIBLE:
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        else:
            ip = ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast


def public_socket(address_info: tuple[Any, ...]) -> socket.socket:
    """A socket factory. It sees the very address to be dialled, so neither literals nor DNS tricks get past."""
    family, kind, protocol, _, address = address_info
    if not is_public(address[0]):
        raise PermissionError(0, REFUSAL)
    return socket.socket(family, kind, protocol)
