"""What a bridge meets of ChirpStack: its API and events from `chirpstack-api`'s own classes, and
the ADR plugin run as it runs it, in a new QuickJS runtime for each uplink.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import grpc
import quickjs
from chirpstack_api import api, integration
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToJson

KEY = "chirpstack-key-0123456789"
PLUGIN = files("integrations.chirpstack").joinpath("adr_plugin.js").read_text()


def run_plugin(call):
    context = quickjs.Context()
    context.module(f"{PLUGIN}\nglobalThis.result = JSON.stringify({call});")
    return json.loads(context.get("result"))


def handle(setting, f_cnts, variables, **changes):
    request = dict(zip(["dr", "txPowerIndex", "nbTrans"], setting, strict=True))
    request |= {"adr": True, "minDr": 0, "maxDr": 5, "maxTxPowerIndex": 7}
    request |= {"deviceVariables": variables, "uplinkHistory": [{"fCnt": n} for n in f_cnts]}
    response = run_plugin(f"handle({json.dumps(request | changes)})")
    return [response["dr"], response["txPowerIndex"], response["nbTrans"]]


def eui(number):
    return f"70b3d57ed{number:07x}"


def uplink_event(number, f_cnt, data_rate=0, snr=5.0, adr=True, profile="steered", at=None):
    event = integration.UplinkEvent(
        device_info={"dev_eui": eui(number), "application_id": "a", "device_profile_id": profile},
        dev_addr=f"{number + 1:08x}",
        adr=adr,
        dr=data_rate,
        f_cnt=f_cnt,
        f_port=1,
        data=bytes(20),
        rx_info=[{"gateway_id": "1", "snr": snr - 3}, {"gateway_id": "2", "snr": snr}],
        tx_info={
            "frequency": 868_100_000,
            "modulation": {"lora": {"bandwidth": 125_000, "spreading_factor": 12 - data_rate}},
        },
        time=at and {"seconds": at},
    )
    return f"application/a/device/{eui(number)}/event/up", MessageToJson(event)


class _Table:
    """An update overwrites the whole row."""

    def __init__(self):
        self.rows, self.updates, self.failing = {}, 0, False

    def row(self, key, context):
        if dict(context.invocation_metadata()).get("authorization") != f"Bearer {KEY}":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "")
        if self.failing:
            context.abort(grpc.StatusCode.INTERNAL, str(self.rows[key]))
        if key not in self.rows:
            context.abort(grpc.StatusCode.NOT_FOUND, "")
        return self.rows[key]

    def update(self, key, row, context):
        self.row(key, context)
        self.rows[key] = row
        self.updates += 1
        return Empty()


class _Devices(_Table, api.DeviceServiceServicer):
    def Get(self, request, context):
        return api.GetDeviceResponse(device=self.row(request.dev_eui, context))

    def Update(self, request, context):
        return self.update(request.device.dev_eui, request.device, context)

    def List(self, request, context):
        rows = [row for row in self.rows.values() if row.application_id == request.application_id]
        page = rows[request.offset : request.offset + request.limit]
        result = [{"dev_eui": r.dev_eui, "device_profile_id": r.device_profile_id} for r in page]
        return api.ListDevicesResponse(total_count=len(rows), result=result)


class _Profiles(_Table, api.DeviceProfileServiceServicer):
    def Get(self, request, context):
        return api.GetDeviceProfileResponse(device_profile=self.row(request.id, context))

    def Update(self, request, context):
        return self.update(request.device_profile.id, request.device_profile, context)


class ChirpStack:
    def __init__(self, devices):
        self.devices, self.profiles = _Devices(), _Profiles()
        for name, algorithm in [("steered", "guardband"), ("plain", "default")]:
            profile = api.DeviceProfile(id=name, name=name, adr_algorithm_id=algorithm)
            self.profiles.rows[name] = profile
        for number in range(devices):
            self.devices.rows[eui(number)] = api.Device(
                dev_eui=eui(number),
                name=f"meter {number}",
                application_id="a",
                device_profile_id="steered",
                variables={"token": "another-integrations-secret"},
            )
        self._server = grpc.server(ThreadPoolExecutor(4))
        api.add_DeviceServiceServicer_to_server(self.devices, self._server)
        api.add_DeviceProfileServiceServicer_to_server(self.profiles, self._server)
        self.url = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *exception):
        self._server.stop(None).wait()

    def variables(self, number):
        return dict(self.devices.rows[eui(number)].variables)

    def wanted(self, number, f_cnt, setting):
        return handle(setting, [f_cnt], self.variables(number))
