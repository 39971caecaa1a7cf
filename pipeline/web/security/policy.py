"""Which hosts, origins and tokens the server accepts."""

import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

from pipeline.common.errors import UsageError

SHARED_TOKEN_PATTERN = re.compile(r"[A-Za-z0-9._~+/=-]{16,256}")
HOST_PATTERN = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
GENERATE_TOKEN_COMMAND = 'python3 -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True)
class AccessPolicy:
    host: str = "127.0.0.1"  # the address to listen on
    shared_token: str | None = field(default=None, repr=False)  # read-only, since it identifies nobody
    allowed_hosts: tuple[str, ...] = ()  # other names of this server, such as a proxy's

    def __post_init__(self) -> None:
        if self.shared_token is not None and not SHARED_TOKEN_PATTERN.fullmatch(self.shared_token.strip()):
            cause = "is invalid" if self.shared_token.strip() else "is empty"
            raise UsageError(
                f"CROWDCRED_TOKEN or --token {cause}. Unset it, or give 16 to 256 ASCII letters, digits or "
                f"any of ._~+/=- . To generate one: {GENERATE_TOKEN_COMMAND}",
                code="invalid_token",
                key="CROWDCRED_TOKEN",
            )
        for name in self.allowed_hosts:
            if not _parse_hostname(name):
                raise UsageError(
                    f"--allow-host takes a name such as reviews.example, not {name!r}.",
                    code="invalid_host",
                    key="--allow-host",
                    value=name,
                )

    @property
    def is_exposed(self) -> bool:
        """Whether other machines can reach the server, directly or through a proxy."""
        return bool(self.allowed_hosts) or not is_loopback(self.host)

    def is_allowed_host(self, host_header: str) -> bool:
        """Another site can point its own name at this machine (DNS rebinding), but not an IP address."""
        if not (hostname := _parse_hostname(host_header)):
            return False
        if is_loopback(hostname) or hostname in (
            self.host.lower(),
            *map(_parse_hostname, self.allowed_hosts),
        ):
            return True
        is_own_name = bool(_parse_ip_address(hostname)) or hostname == socket.gethostname().lower()
        return is_own_name and not is_loopback(self.host)

    def is_same_origin(self, headers: Mapping[str, str]) -> bool:
        """Whether a POST comes from a page of the app, or from a program, which sends neither header.

        Browsers send Sec-Fetch-Site only over HTTPS and to loopback. Elsewhere Origin decides.
        """
        fetch_site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        if fetch_site not in (None, "same-origin"):
            return False
        if origin is None:
            return True
        authority, allowed_hosts = (
            origin.lower().partition("://")[2],
            list(map(str.lower, self.allowed_hosts)),
        )
        if authority in (headers.get("host", "").lower(), *allowed_hosts):
            return True
        # A proxy has rewritten Host or dropped its port, and the browser has compared the ports for us.
        return fetch_site is not None and _parse_hostname(authority) in map(_parse_hostname, allowed_hosts)


def is_loopback(host: str) -> bool:
    address = _parse_ip_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _parse_hostname(authority: str) -> str | None:
    match = HOST_PATTERN.fullmatch(authority.lower())
    return (match["ipv6"] or match["name"]) if match else None


def _parse_ip_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
