import pytest

from ctxmode.connectors.inbound import ForeignOrigin, SiteCheck, UnknownHost

SITE = SiteCheck(hosts=["*.Example.com"], origins=["https://app.example.org"], host_advice="Add it.")


@pytest.mark.parametrize(
    "host", [None, "localhost", "LOCALHOST:81", "127.0.0.1:81", "[::1]:81", "a.example.com"]
)
def test_addresses_and_listed_names_pass(host):
    assert SITE.check(host) is None


@pytest.mark.parametrize("host", ["", "other.test", "localhost.other.test", "127.0.0.1.other.test:81"])
def test_other_names_are_refused_with_advice(host):
    with pytest.raises(UnknownHost, match="Add it"):
        SITE.check(host)


@pytest.mark.parametrize("origin", ["http://localhost:81", "https://localhost:81", "https://app.example.org"])
def test_own_and_listed_pages_may_call(origin):
    assert SITE.check("localhost:81", origin) is None


@pytest.mark.parametrize("origin", ["null", "", "http://localhost:82", "https://other.test"])
def test_other_pages_may_not(origin):
    with pytest.raises(ForeignOrigin):
        SITE.check("localhost:81", origin)
