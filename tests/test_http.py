import base64
import socket
import threading
import time
from concurrent.futures import wait

import pytest
from support import serving

from sitemill import OptionError
from sitemill._io import guard
from sitemill._io.http import Client, FetchError


@pytest.fixture
def client(site):
    client = Client(("X-Token: hush",), timeout=0.5, connections=2)
    client.trust(site.url)
    yield client
    client.close()


def redirect(target):
    return 302, {"Location": target}, ""


PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1%eth0
fc00::1 fec0::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 2002:7f00:1::"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_the_guard_makes_no_socket_for_a_private_address(address):
    with pytest.raises(PermissionError):
        guard.public_socket((socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 80)))


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:4700::1", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"])
def test_public_addresses_are_told_apart(address):
    assert guard.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
def test_a_redirect_cannot_reach_a_private_server_that_was_not_typed(site, client, host):
    with serving() as other:
        site.routes["/"] = redirect(f"http://{host}:{other.server_port}/")
        with pytest.raises(FetchError, match="private address"):
            client.get(site.url)
        assert not other.requests


def test_headers_and_credentials_go_to_the_typed_host_only(site, client, monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda address: address == "127.0.0.1")
    with serving() as other:
        site.routes["/"], other.routes["/"] = redirect(other.url), "there"
        url = client.trust(site.url.replace("//", "//me:p%40ss@"))
        response = client.get(url)
    assert (url, response.body.read(), response.redirected_from) == (site.url + "/", b"there", [url])
    typed, led_to = site.requests[0].headers, other.requests[0].headers
    assert (typed["X-Token"], typed["Authorization"]) == ("hush", "Basic " + base64.b64encode(b"me:p@ss").decode())
    assert (led_to["X-Token"], led_to["Authorization"]) == (None, None)
    assert led_to["User-Agent"].startswith("sitemill/")


def test_an_address_is_sent_as_it_is_written(site, client):
    for path in ("/a%2Fb?x=%2F&y=a+b", "/%7Euser/%c3%a9"):
        client.get(site.url + path)
        assert site.requests[-1].path == path


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (redirect("/"), "loop"),
        (redirect("ftp://127.0.0.1/"), "not an http"),
        (redirect("http://["), "invalid address"),
        (b"x" * 2000, "larger than"),
        (lambda _: (200, {}, [b"x" * 600] * 3), "larger than"),
        ((200, {"Content-Length": 500}, b"short"), "broke off"),
        (lambda _: time.sleep(0.8) or "late", "timed out"),
    ],
)
def test_failures_are_named(site, client, route, message):
    site.routes["/"] = route
    with pytest.raises(FetchError, match=message):
        client.get(site.url, most=1000, attempts=1)


def test_https_to_a_plain_server_is_a_handshake_failure(site, client):
    with pytest.raises(FetchError, match=r"TLS|connection failed"):
        client.get(site.url.replace("http", "https"), attempts=1)


def test_retry_after_is_obeyed(site, client):
    answers = iter([(429, {"Retry-After": "1"}, ""), "fine"])
    site.routes["/"] = lambda _: next(answers)
    started = time.monotonic()
    assert client.get(site.url).body.read() == b"fine"
    assert time.monotonic() - started >= 1


def test_a_long_retry_after_is_not_waited_for(site, client):
    site.routes["/"] = (503, {"Retry-After": "86400"}, "")
    assert client.get(site.url).transient
    assert len(site.requests) == 1


def test_connections_to_a_host_are_capped(site, client):
    slots = threading.Semaphore(2)

    def page(_):
        if not slots.acquire(blocking=False):
            return 400, {}, ""
        time.sleep(0.02)
        slots.release()
        return "ok"

    site.routes["*"] = page
    done, _ = wait(client.start(client.follow(f"{site.url}/{n}")) for n in range(10))
    assert {future.result().status for future in done} == {200}


@pytest.mark.parametrize("header", ["no colon", "A: b\r\nHost: c", "Na me: hush", "Näme: hush"])
def test_a_malformed_header_is_refused_without_showing_it(header):
    with pytest.raises(OptionError, match="Name: value"):
        Client((header,))
