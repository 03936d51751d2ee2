"""What a bridge meets of The Things Stack: its events, and the Network Server's device registry,
which takes only known mask paths, and one kind of ADR setting at a time.
"""

import copy
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.chirpstack import eui

KEY = "NNSXS.THINGSSTACKKEY0123456789"
STATIC = ["data_rate_index", "tx_power_index", "nb_trans"]


def without_zeros(fields):
    return {name: value for name, value in fields.items() if value}


def uplink_event(number, f_cnt, data_rate=0, snr=5.0, at=1_700_000_000):
    ids = {"device_id": f"meter-{number}", "application_ids": {"application_id": "a"}}
    message = {
        "session_key_id": "AXBSH1Pk6Z0G166RlH16CQ==",
        "f_port": 1,
        "f_cnt": f_cnt,
        "frm_payload": "A" * 27 + "=",
        "rx_metadata": [without_zeros({"snr": snr - 3}), without_zeros({"snr": snr})],
        "settings": {
            "data_rate": {"lora": {"bandwidth": 125_000, "spreading_factor": 12 - data_rate}},
            "frequency": "868100000",
        },
        "received_at": f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%S}.000000000Z",
    }
    event = {
        "end_device_ids": ids | {"dev_eui": eui(number).upper()},
        "uplink_message": without_zeros(message),
    }
    return f"v3/a@tenant/devices/meter-{number}/up", json.dumps(event)


def _masked(stored, given, paths):
    settings = copy.deepcopy(stored)
    for path in paths:
        match path.split("."):
            case ["mac_settings", "adr" | "use_adr" | "adr_margin" as field]:
                settings.pop(field, None)
                settings |= {field: given[field]} if field in given else {}
            case ["mac_settings", "adr", "mode", "static", field] if field in STATIC:
                if settings.setdefault("adr", {}).keys() - {"static"}:
                    raise ValueError("a different oneof is set in the destination")
                settings["adr"].setdefault("static", {})[field] = given["adr"]["static"][field]
            case _:
                raise ValueError(f"forbidden path {path}")
    if "adr" in settings and settings.keys() & {"use_adr", "adr_margin"}:
        raise ValueError("invalid value of field mac_settings.use_adr")
    if static := settings.get("adr", {}).get("static"):
        settings["adr"]["static"] = without_zeros(static)
    return settings


class _Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        if device := self._device():
            mask = parse_qs(urlsplit(self.path).query)["field_mask"][0].split(",")
            stored = self.server.mac_settings[device]
            answer = {
                "mac_settings": {k: v for k, v in stored.items() if f"mac_settings.{k}" in mask}
            }
            if "mac_state.recent_uplinks" in mask:
                bits = without_zeros({"adr": device not in self.server.adr_off})
                frames = [
                    {"join_request_payload": {}},
                    {"mac_payload": {"f_hdr": {"f_ctrl": bits}}},
                ]
                answer["mac_state"] = {"recent_uplinks": [{"payload": each} for each in frames]}
            self._answer(200, answer)

    def do_PUT(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if device := self._device():
            given, paths = body["end_device"]["mac_settings"], body["field_mask"]["paths"]
            stored = self.server.mac_settings
            try:
                stored[device] = _masked(stored[device], given, paths)
            except ValueError as error:
                self._answer(400, {"code": 3, "message": str(error)})
            else:
                self.server.updates += 1
                self._answer(200, {})

    def _device(self):
        device = urlsplit(self.path).path.removeprefix("/api/v3/ns/applications/a/devices/")
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self._answer(401, {"code": 16, "message": "unauthenticated"})
        if device not in self.server.mac_settings:
            return self._answer(404, {"code": 5, "message": "error:pkg/redis:not_found"})
        return device

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


class ThingsStack(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, devices):
        super().__init__(("127.0.0.1", 0), _Registry)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.mac_settings = {f"meter-{number}": {} for number in range(devices)}
        self.adr_off, self.updates = set(), 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def wanted(self, number, f_cnt, setting):
        static = self.mac_settings[f"meter-{number}"].get("adr", {}).get("static")
        return [static.get(field, 0) for field in STATIC] if static else setting
