"""The check that keeps other sites' web pages from calling a server of ours.

A page can point a name of its own at this machine (DNS rebinding), which shows in `Host`.
Or it can call across sites, which shows in `Origin`.
"""

import ipaddress
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ctxmode.errors import Denied

_MAX_QUOTED_CHARS = 100


class UnknownHost(Denied):
    """The request is addressed to a name that the server does not go by."""


class ForeignOrigin(Denied):
    """The request comes from a page of another site."""


class SiteCheck:
    """Which names a server answers to, and which sites' pages may call it.

    `localhost`, any IP address and the server's own pages always pass, as no other site can claim them.
    The port in `Host` is not checked, because a tunnel may change it.

    Args:
        hosts: Further names of the server. `*` stands for any text, as in `*.internal`.
        origins: Further sites whose pages may call, such as `https://app.example.com`. `*` works here too.
        host_advice: What a caller whose `Host` is refused should do.
        origin_advice: What a caller whose `Origin` is refused should do.
    """

    def __init__(
        self,
        *,
        hosts: Iterable[str] = (),
        origins: Iterable[str] = (),
        host_advice: str = "Call it as localhost or by its address.",
        origin_advice: str = "",
    ) -> None:
        self._hosts = ["localhost", *(host.lower() for host in hosts)]
        self._origins = [origin.lower() for origin in origins]
        self._host_advice = host_advice
        self._origin_advice = origin_advice

    def check(self, host: str | None, origin: str | None = None) -> None:
        """Check a request's `Host` and `Origin` headers. Pass None for one that is absent.

        Raises:
            UnknownHost: `Host` is neither an address nor one of the server's names.
            ForeignOrigin: `Origin` is neither this server nor an allowed site.
        """
        # A browser always sends Host, but a load balancer's health check may not.
        host = "localhost" if host is None else host.lower()
        name = _without_port(host)
        if not (_matches(name, self._hosts) or _is_address(name)):
            raise UnknownHost(f"{_quoted(name)} is not a name of this server. {self._host_advice}")

        if origin is None:
            return
        origin = origin.lower()
        is_same_site = origin in (f"http://{host}", f"https://{host}")
        if not (is_same_site or origin in self._origins or _matches(origin, self._origins)):
            message = f"Pages from {_quoted(origin)} may not call this server. {self._origin_advice}"
            raise ForeignOrigin(message.rstrip())


def _without_port(host: str) -> str:
    if host.startswith("["):  # an IPv6 address
        return host[1:].partition("]")[0]
    return host.partition(":")[0]


def _matches(text: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _quoted(text: str) -> str:
    return repr(text[:_MAX_QUOTED_CHARS])
