"""Who is let in, as aiohttp's own client finds it."""

import asyncio
from urllib.parse import urlsplit

import aiohttp
import pytest

from planrl import cli
from planrl.browser.server import LEFT, Server


@pytest.fixture(scope="module")
def server():
    with Server("teach.html", 0, exclusive=True) as server:
        yield server


def answers(url, **headers):
    """Return the status of the page, of a script and of the socket, on which a command is sent."""

    async def ask():
        async with aiohttp.ClientSession(headers=headers) as session:
            statuses = [(await session.get(url + name)).status for name in ("", "teach.js")]
            try:
                async with session.ws_connect(f"{url}socket") as link:
                    await link.send_str("no JSON")
                    await link.send_json({"do": "grip"})
                    return [*statuses, 101]
            except aiohttp.WSServerHandshakeError as refusal:
                return [*statuses, refusal.status]

    return asyncio.run(ask())


@pytest.mark.parametrize("host", [None, "localhost:9000"], ids=["directly", "through a tunnel"])
def test_the_printed_address_is_let_in(server, host):
    host = host or urlsplit(server.url).netloc
    assert answers(server.url, Host=host, Origin=f"http://{host}") == [200, 200, 101]
    heard = []
    while LEFT not in heard:
        heard += [each.do for each in server.receive(60)] or pytest.fail("it heard nothing")
    assert heard[-2:] == ["grip", LEFT]


@pytest.mark.parametrize("token", ["", "wrong/", "é/"])
def test_a_wrong_token_is_refused(server, token):
    assert answers(f"http://{urlsplit(server.url).netloc}/{token}") == [403] * 3
    assert server.receive(0) == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://site.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "site.test", "Origin": "http://site.test"},
    ],
    ids=str,
)
def test_another_origin_is_refused_even_with_the_token(server, headers):
    assert answers(server.url, **headers) == [403] * 3
    assert server.receive(0) == []


def test_it_listens_on_loopback_only_and_each_start_has_its_own_token(server):
    with Server("teach.html", 0, exclusive=True) as other:
        assert other._socket.getsockname()[0] == "127.0.0.1"
        assert urlsplit(other.url).path != urlsplit(server.url).path


def test_a_port_in_use_is_named_before_anything_starts(server, tmp_path, capsys):
    port = str(urlsplit(server.url).port)
    assert cli.main(["teach", "--out", str(tmp_path / "new"), "--port", port]) == 2
    assert capsys.readouterr().err == f"planrl: port {port} is in use: give another with --port\n"
    assert not (tmp_path / "new").exists()
