"""The example and the file that it includes, on real Kamailio, sipp and a real service."""

import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.kamailio import sip
from benchmarks.kamailio.overload import compare, example_cell
from benchmarks.kamailio.sip import INTEGRATION, Call, Kamailio, place
from benchmarks.servers import wait_for
from guardband_client import Client
from simulator_client.server import Server
from tests.support.phone import Phone

ADMIN, CONTROLLER = "admin-0123456789abcdef", "controller-0123456789abcdef"
KEYS = {"GUARDBAND_ADMIN_KEYS": ADMIN, "GUARDBAND_CONTROLLER_KEYS": CONTROLLER}
CLASSES = {"new": {}, "priority": {"weight": 100}, "video": {"units": 2}}


class Site:
    """A cell, a trunk that is never full, and the proxies that a test starts."""

    def __init__(self, stack, folder, server, cell_id):
        self._stack, self._folder, self.server, self.cell_id = stack, folder, server, cell_id
        self.client = stack.enter_context(Client(server.url, api_key=ADMIN, timeout=30))
        self._trunk = stack.enter_context(sip.trunk(1_000))
        self.configure(capacity=50, threshold=50)

    def configure(self, capacity, threshold):
        guard = {"algorithm": "guard", "params": {"threshold": threshold}}
        self.client.put_cell(self.cell_id, capacity=capacity, classes=CLASSES, **guard)

    def proxy(self, name="proxy", configuration=INTEGRATION / "example.cfg", **definitions):
        usual = {
            "GUARDBAND_URL": self.server.url,
            "GUARDBAND_KEY": CONTROLLER,
            "GUARDBAND_CELL": self.cell_id,
            "GUARDBAND_CONTROLLER": name,
            # Or a loaded machine would look like an outage, and a list would hide a lost release.
            "GUARDBAND_TIMEOUT": 60,
            "GUARDBAND_RECONCILE_SECONDS": 3_600,
        }
        proxy = Kamailio(self._folder / name, self._trunk, configuration, **usual | definitions)
        self._stack.enter_context(proxy).wait_for_service()
        return proxy

    def phone(self, proxy):
        return Phone(self._stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)), proxy.port)

    def status(self):
        return self.client.get("cells", self.cell_id)

    def wait_for_busy(self, units):
        wait_for(lambda: self.status()["busy"] == units)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), settings=KEYS) as server:
        yield server


@pytest.fixture
def site(tmp_path, server, name):
    with ExitStack() as stack:
        yield Site(stack, tmp_path, server, f"{name} é+?")


def host_configuration(folder, **replacements):
    """The example, changed as another configuration might differ from it."""
    text = (INTEGRATION / "example.cfg").read_text()
    places = {"modules": 'include_file "guardband.cfg"', "routing": "route(GUARDBAND_ADMIT);"}
    for where, new in replacements.items():
        text = text.replace(places[where], new)
    text = text.replace('"guardband.cfg"', f'"{INTEGRATION}/guardband.cfg"')
    (folder / "host.cfg").write_text(text)
    return folder / "host.cfg"


@pytest.mark.parametrize(
    ("ending", "status", "definitions"),
    [
        ("bye", 200, {}),
        ("callee-bye", 200, {}),
        ("cancel", 487, {}),
        ("fail", 486, {}),
        ("ring", 408, {"RING_MILLISECONDS": 500}),
        ("vanish", 200, {"LONGEST_CALL_SECONDS": 1}),
    ],
)
def test_a_call_is_released_however_it_ends(site, ending, status, definitions):
    proxy = site.proxy(**definitions)
    assert place([Call(0, "555", 0.2, ending)] * 5, proxy.port) == [status] * 5
    site.wait_for_busy(0)
    assert site.status()["offered"]["new"] == 5
    assert not any(site.status()["calls"].values())
    assert "ERROR" not in proxy.log.read_text()


def test_racing_calls_through_two_proxies_fill_the_trunk_and_no_more(site):
    site.configure(capacity=20, threshold=20)
    ports = [site.proxy(name).port for name in ("one", "two")]
    with ThreadPoolExecutor(2) as callers:
        runs = callers.map(place, [[Call(0, "555", 0, "vanish")] * 30] * 2, ports)
    assert sorted(status for run in runs for status in run) == [200] * 20 + [503] * 40
    assert site.status()["busy"] == 20


def test_a_refusal_says_when_to_retry_and_an_emergency_call_still_gets_through(site):
    site.configure(capacity=3, threshold=1)
    phone = site.phone(site.proxy(GUARDBAND_RETRY_AFTER=7))
    assert phone.status() == 200
    refusal = phone.call(uri=b"sip:1125@127.0.0.1")
    assert refusal.startswith(b"SIP/2.0 503")
    assert b"\r\nRetry-After: 7\r\n" in refusal
    emergencies = [
        b"sip:112;phone-context=+44@127.0.0.1",
        b"urn:service:sos.fire",
        b"sip:911@127.0.0.1",
    ]
    assert [phone.status(uri=each) for each in emergencies] == [200, 200, 503]


def test_a_retransmission_counts_once_but_a_new_invite_of_an_ended_call_counts(site):
    phone = site.phone(site.proxy())
    assert phone.status(call_id=b"same", header=b"X-Ending: fail", copies=10) == 486
    site.wait_for_busy(0)
    assert phone.status(call_id=b"same", copies=10) == 200
    assert (site.status()["decisions"], site.status()["busy"]) == (2, 1)


def test_a_call_id_is_any_text(site):
    proxy = site.proxy(GUARDBAND_RECONCILE_SECONDS=1)
    phone, odd = site.phone(proxy), [b'a/b"\\c', b"$si{s.len}%s,=>", b"\xff\xc3\xa9", b"x" * 1_500]
    assert [phone.status(call_id=each) for each in odd] == [200] * 4

    def renewed():
        rows = site.client.get("cells", site.cell_id, "calls")
        return sum(row["expires_at"] > row["admitted_at"] + 14_400.001 for row in rows)

    wait_for(lambda: renewed() == 4)
    assert [phone.status(call_id=b"2" + each, header=b"X-Ending: fail") for each in odd] == [
        486
    ] * 4
    site.wait_for_busy(4)
    assert site.status()["decisions"] == 8
    assert "guardband: /" not in proxy.log.read_text(errors="replace")


@pytest.mark.parametrize(
    ("definitions", "video"),
    [
        ({}, 0),
        ({"GUARDBAND_TRUSTED_SOURCES": "192.0.2.0/24"}, 0),
        ({"GUARDBAND_TRUSTED_SOURCES": "192.0.2.0/24,127.0.0.1/32"}, 1),
    ],
)
def test_only_a_trusted_source_may_name_a_class(site, definitions, video):
    phone = site.phone(site.proxy(**definitions))
    for named in (b"video", b"fax", b'"$si', b""):
        assert phone.status(header=b"X-Guardband-Class: " + named) == 200
    assert phone.status(uri=b"sip:112@127.0.0.1", header=b"X-Guardband-Class: new") == 200
    assert site.status()["offered"] == {"new": 4 - video, "priority": 1, "video": video}


def test_the_shadow_switch_can_be_thrown_while_running(site, tmp_path):
    site.configure(capacity=5, threshold=1)
    control = f"unix:{tmp_path}/ctl"
    modules = f'loadmodule "ctl.so"\nmodparam("ctl", "binrpc", "{control}")\n'
    host = host_configuration(tmp_path, modules=modules + 'include_file "guardband.cfg"')
    phone = site.phone(site.proxy(configuration=host, GUARDBAND_SHADOW=1))
    assert [phone.status() for _ in range(3)] == [200] * 3
    assert (site.status()["busy"], site.status()["shadow"]["differed"]) == (3, 2)
    switch = ["-s", control, "pv.shvSet", "guardband_shadow", "int", "0"]
    subprocess.run([sip.system_program("kamcmd"), *switch], check=True)
    assert phone.status() == 503


def test_it_fits_a_configuration_with_dialogs_and_replies_of_its_own(site, tmp_path):
    events = [f"event_route[dialog:{x}] {{ route(GUARDBAND_RELEASE); }}" for x in ("end", "failed")]
    modules = ['loadmodule "dialog.so"', 'include_file "guardband.cfg"']
    routing = """
        dlg_manage();
        if ($rU == "2") $avp(guardband_class) = "video";
        route(GUARDBAND_ADMIT);
        if ($rU == "3") { send_reply("486", "Busy Here"); exit; }
    """
    host = host_configuration(tmp_path, modules="\n".join(modules), routing=routing)
    host.write_text("\n".join([host.read_text(), *events]))
    proxy = site.proxy(configuration=host, GUARDBAND_OWN_DIALOG_EVENTS=1)
    assert place([Call(0, each, 0.1) for each in "123"], proxy.port) == [200, 200, 486]
    site.wait_for_busy(0)
    assert site.status()["offered"] == {"new": 2, "priority": 0, "video": 1}


def test_a_call_that_is_admitted_but_never_relayed_is_released(site, tmp_path):
    included = (INTEGRATION / "guardband.cfg").read_text().replace("autoexpire=200", "autoexpire=5")
    routing = """
        route(GUARDBAND_ADMIT);
        if ($rU == "2") { sl_send_reply("486", "Busy Here"); exit; }
        if ($rU == "3") $du = "sip:127.0.0.1;transport=tcp";
        if (!t_relay()) sl_reply_error();
        exit;
    """
    modules = included + 'modparam("htable", "timer_interval", 1)'
    host = host_configuration(tmp_path, routing=routing, modules=modules)
    phone = site.phone(site.proxy(configuration=host))
    statuses = [phone.status(uri=b"sip:%d@127.0.0.1" % each) for each in (1, 2, 3)]
    assert [each == 200 for each in statuses] == [True, False, False]
    site.wait_for_busy(1)
    assert site.client.get("cells", site.cell_id, "calls")[0]["call_id"].count("-0~") == 1


def test_a_restart_frees_the_calls_of_that_proxy_alone(site):
    restarted, other = site.proxy("restarted"), site.proxy("other")
    place([Call(0, "555", 0, "vanish")] * 3, restarted.port)
    assert site.phone(other).status() == 200
    restarted.stop()
    restarted.start()
    restarted.wait_for_service()
    assert site.status()["calls"] == {"held": 1, "lapsed": 0, "freed": 3, "adopted": 0}


def test_a_list_of_hundreds_of_calls_is_whole(site):
    site.configure(capacity=250, threshold=250)
    proxy = site.proxy(GUARDBAND_RECONCILE_SECONDS=1)
    place([Call(n / 200, "555", 0, "vanish") for n in range(250)], proxy.port)
    site.client.delete("cells", site.cell_id)
    site.configure(capacity=250, threshold=250)
    site.wait_for_busy(250)


@pytest.mark.parametrize("outage", ["refused", "silent"])
def test_in_an_outage_it_goes_on_by_the_last_thresholds(tmp_path, outage):
    with ExitStack() as stack:
        server = stack.enter_context(Server(tmp_path, settings=KEYS))
        stack.callback(lambda: server.process.send_signal(signal.SIGCONT))
        site = Site(stack, tmp_path, server, "trunk")
        site.configure(capacity=6, threshold=4)
        site.client.admit("trunk", call_id="elsewhere", controller="another")
        proxy = site.proxy(GUARDBAND_TIMEOUT=3)
        phone = site.phone(proxy)
        assert [phone.status() for _ in range(2)] == [200] * 2

        if outage == "refused":
            server.stop()
        else:
            server.process.send_signal(signal.SIGSTOP)
        assert phone.status(header=b"X-Ending: fail") == 486
        phone.hang_up(1)
        ordinary = [phone.status() for _ in range(12)]
        emergency = [phone.status(uri=b"sip:112@127.0.0.1") for _ in range(3)]
        assert (ordinary, emergency) == ([200] * 2 + [503] * 10, [200, 200, 503])
        assert proxy.log.read_text().count("guardband: /admit gave") == 1

        if outage == "refused":
            server.process = subprocess.Popen(server.process.args, env=os.environ | KEYS)
            server.wait_until_ready()
        else:
            server.process.send_signal(signal.SIGCONT)
        proxy.wait_for_service(times=2)
        site.wait_for_busy(6)
        phone.hang_up(5)
        site.wait_for_busy(1)


def test_once_the_service_is_slow_to_answer_one_call_the_next_do_not_wait(site):
    proxy = site.proxy(GUARDBAND_TIMEOUT=25)
    first, second = site.phone(proxy), site.phone(proxy)
    with ThreadPoolExecutor(1) as caller:
        site.server.process.send_signal(signal.SIGSTOP)
        try:
            waiting = caller.submit(first.status)
            time.sleep(4)
            assert second.status() == 200
            assert not waiting.done()
        finally:
            site.server.process.send_signal(signal.SIGCONT)
    assert waiting.result() == 200
    site.wait_for_busy(2)


def test_priority_calls_get_through_an_overload_with_bursts_and_an_outage(tmp_path):
    # At the example's weight 1% are rightly refused, and a short run could by chance lose more.
    cell = example_cell()
    cell["classes"]["priority"]["weight"] = 1_000
    figures = list(compare(tmp_path, cell, seconds=30, seed=1))
    assert all(each.met for each in figures), "\n".join(map(str, figures))
