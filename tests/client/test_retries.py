import time
from email.utils import formatdate

import httpx
import pytest

from guardband_client import AsyncClient, Client, Refused, Unavailable
from guardband_client.retries import exchange

REQUEST = httpx.Request("GET", "http://127.0.0.1/")


def pause_after(headers, retry_for=100):
    steps = exchange(REQUEST, retry_for, lambda response: response)
    next(steps)
    return steps.send(httpx.Response(503, headers=headers))


@pytest.mark.parametrize(
    ("wait", "seconds"),
    [
        ("7", 7),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 30),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 30),
        ("Sun Nov  6 08:49:37 1994", 30),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("-3", 0),
        ("soon", 0),
    ],
)
def test_retry_after_is_waited_out_by_the_senders_clock(wait, seconds):
    pause = pause_after({"Retry-After": wait, "Date": "Sun, 06 Nov 1994 08:49:07 GMT"})
    assert seconds < pause < seconds + 0.1


def test_a_date_from_a_sender_without_a_clock_is_by_ours():
    assert 50 < pause_after({"Retry-After": formatdate(time.time() + 60, usegmt=True)}) < 61


def test_a_wait_past_the_deadline_fails_at_once():
    with pytest.raises(Unavailable, match="503"):
        pause_after({"Retry-After": "30"}, retry_for=10)


@pytest.mark.parametrize("page", [b"<h1>Forbidden</h1>", b'["Forbidden"]', b'{"a": "Forbidden"}'])
def test_a_proxys_refusal_is_shown_as_it_came(page):
    transport = httpx.MockTransport(lambda request: httpx.Response(403, content=page))
    with pytest.raises(Refused, match="Forbidden"):
        Client(transport=transport).get("cells")


@pytest.mark.anyio
async def test_the_async_client_retries_the_same_bytes():
    sent = []

    def answer(request):
        sent.append(request.content)
        if len(sent) == 1:
            raise httpx.ReadTimeout("lost")
        return httpx.Response(200, json={"feedback": "unknown" if len(sent) == 2 else "applied"})

    async with AsyncClient(transport=httpx.MockTransport(answer)) as client:
        assert await client.feedback("n", "d", channel=1, ack=True) == "applied"
    assert sent == [sent[0]] * 3
