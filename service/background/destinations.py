"""Where a webhook may go: to public addresses, and to networks that the operator lists."""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx

from clusterwise.errors import InputError
from clusterwise.settings import settings

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")


def _carried(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_allowed(address: Address, networks: Sequence[IPv4Network | IPv6Network]) -> bool:
    address = _carried(address)
    special = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return (address.is_global and not special) or any(address in network for network in networks)


def _allowed_among(addresses: list[Address]) -> list[Address]:
    allowed = [address for address in addresses if is_allowed(address, settings().webhook_networks)]
    if not allowed:
        raise InputError(
            "The webhook leads to a private, loopback or link-local address. Use a public one, or have the "
            "operator list its network in CLUSTERWISE_WEBHOOK_NETWORKS.",
            "webhook",
        )
    return allowed


def check(url: str) -> None:
    """Refuse what is plain from the URL alone. A name is judged at each delivery, by what it resolves to."""
    try:
        host = httpx.URL(url).host
        addresses = [ip_address(each) for each in (("127.0.0.1", "::1") if host == "localhost" else (host,))]
    except httpx.InvalidURL as error:
        raise InputError(f"The webhook is not a usable URL: {error}", "webhook") from None
    except ValueError:
        return
    _allowed_among(addresses)


async def resolve(url: httpx.URL) -> list[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    return _allowed_among(list(dict.fromkeys(ip_address(entry[4][0]) for entry in found)))
