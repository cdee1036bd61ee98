"""Whom the explorer answers, and how it starts and stops."""

import asyncio
import http.client
import json
import re
import signal
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

import sweep
from sweep.explorer import server
from sweep.explorer.running import Explorer
from tests.sweep.explorer.views import asking
from tests.sweep.processes import ended, started, wait_until

# Hours of work, if it were finished.
ENDLESS = asking(steps=100_000, cells=2048)


@pytest.fixture(scope="module")
def explorer():
    with sweep.explore(func="himmelblau", opt="adam", no_browser=True) as running:
        yield running


def fetched(address, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response


async def connected(address, **headers):
    url = address.replace("http", "ws", 1) + "socket"
    return await websocket_connect(HTTPRequest(url, headers=headers))


async def ask(page, number, view):
    await page.write_message(json.dumps({"kind": "map", "id": number, "view": view}))


async def reply_to(page, number):
    while (reply := json.loads((await page.read_message()).partition(b"\n")[0]))["id"] != number:
        pass
    return reply


def test_only_the_printed_address_is_served(explorer):
    address, own = explorer.address, urlsplit(explorer.address)
    assert own.hostname == "127.0.0.1" and address in explorer._repr_html_()
    page = fetched(address, own.path)
    assert page.status == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert fetched(address, own.path + "page.js", Host="localhost:9000").status == 200
    assert fetched(address, own.path.rstrip("/")).headers["Location"] == own.path
    for path in ("/", "/page.js", "/wrong/", own.path[:-2] + "/", "/%C3%A9/"):
        assert fetched(address, path).status == 403
    for name in ("server.py", "../options/values.py", "%2e%2e/api.py"):
        assert fetched(address, own.path + name).status == 404
    for headers in ({"Host": f"other.example:{own.port}"}, {"Origin": "http://127.0.0.1:1"}):
        assert fetched(address, own.path, **headers).status == 403
        with pytest.raises(HTTPClientError, match="403"):
            asyncio.run(connected(address, **headers))
    with pytest.raises(HTTPClientError, match="403"):
        asyncio.run(connected(f"http://{own.netloc}/wrong/"))


def test_a_view_that_is_left_is_dropped_and_never_holds_up_another_page(explorer):
    async def use():
        first, second = [await connected(explorer.address) for _ in range(2)]
        await ask(first, 1, ENDLESS)
        assert (await reply_to(first, 1))["progress"] < 0.001
        await ask(second, 1, asking())
        assert (await reply_to(second, 1))["progress"] == 1
        await ask(first, 2, asking())
        assert (await reply_to(first, 2))["progress"] == 1
        await ask(first, 3, ENDLESS)
        await reply_to(first, 3)
        first.close()
        second.close()
        await asyncio.sleep(0.05)

    before = set(threading.enumerate())
    asyncio.run(asyncio.wait_for(use(), 60))
    wait_until(lambda: set(threading.enumerate()) <= before)


def test_bad_requests_are_refused(explorer, monkeypatch):
    async def use():
        page = await connected(explorer.address)
        for number, view in enumerate([None, {}, asking(x=3), asking(values=[])], 1):
            await ask(page, number, view)
            assert "refused" in await reply_to(page, number)
        monkeypatch.setattr(server, "MAX_PAGES", 1)
        extra = await connected(explorer.address)
        assert await extra.read_message() is None and "Close one" in extra.close_reason
        await page.write_message("[]")
        assert await page.read_message() is None and page.close_code == 1003

    asyncio.run(asyncio.wait_for(use(), 60))


def test_ctrl_c_stops_it_in_the_middle_of_a_view():
    async def interrupt(process, address):
        page = await connected(address)
        await ask(page, 1, ENDLESS)
        await reply_to(page, 1)
        process.send_signal(signal.SIGINT)
        began = time.monotonic()
        assert ended(process) == (130, ["Ctrl-C stops it.", "Interrupted."])
        assert time.monotonic() - began < 3  # on a busy machine; the benchmark times it

    with started("explore --func himmelblau --opt adam --no-browser") as process:
        asyncio.run(interrupt(process, process.stdout.readline().split()[-1]))


def test_what_keeps_it_from_starting_is_named(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"--port: {port} is in use" in cli(f"explore --port {port}").err
    assert "Did you mean 'bukin'" in cli(f"explore --func bukn --port {port}").err
    assert "--out is for run" in cli(f"explore --out here --port {port}").err  # it was freed
    monkeypatch.setitem(sys.modules, "tornado", None)
    printed = cli("explore")
    assert printed.status == 2 and "basinsweep[explore]" in printed.err


def test_the_manuals_examples_start(cli, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr(Explorer, "wait", Explorer.close)
    sweep.run(func="himmelblau", opt="adam", grid=2, out="results/mine", no_plots=True)
    manual = (Path(__file__).parents[3] / "docs/explorer.md").read_text(encoding="utf-8")
    printed = [cli(command) for command in re.findall(r"^ +(python -m sweep .*)", manual, re.M)]
    assert [item.status for item in printed] == [0, 0, 0]
    wait_until(lambda: sorted(opened) == sorted(item.out.split()[-1] for item in printed))
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names := {"sweep": sweep})
    with names["explorer"] as explorer:
        assert fetched(explorer.address, urlsplit(explorer.address).path).status == 200
        wait_until(lambda: explorer.address in opened)
