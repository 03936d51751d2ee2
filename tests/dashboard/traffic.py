"""Controllers that give the pages something to show."""

import random

from tests.support.known_traffic import START, history

CAPPED = {"new": {"weight": 1}, "handoff": {"weight": 10, "max_blocking": 0.02}}


def send_calls(client, name, minutes, kinds=("new", "new", "handoff"), guard=None):
    """Calls arrive each second on average and last eight, on ten units.

    The controller is in shadow mode and admits all that fit, unless it follows the cell's `guard`.
    """
    draw, busy, at = random.Random(1), 0, START
    for minute in range(minutes):
        requests = []
        while at < START + 60 * (minute + 1):
            at += draw.expovariate(1 + busy / 8)
            if draw.random() * (1 + busy / 8) > 1:
                busy -= 1
                continue
            kind = draw.choice(kinds)
            taken = "admit" if busy < (guard if guard and kind == "new" else 10) else "reject"
            call = {"cell_id": name, "call_type": kind, "busy": busy, "at": at}
            requests.append(call if guard else call | {"taken": taken})
            busy += taken == "admit"
        client.admit_batch(requests)
    recorded(client, "cells", name)


def follow_advice(client, name, devices, minutes, delivery):
    """Each device sends a packet a minute. `delivery` is by channel and minute."""
    draw = random.Random(1)
    for minute in minutes:
        own = [
            {"network_id": name, "device_id": each, "at": START + 60 * minute} for each in devices
        ]
        client.feedback_batch(
            [
                each
                | {
                    "decision_id": answer["decision_id"],
                    "ack": draw.random() < delivery(answer["channel"], minute),
                }
                for each, answer in zip(own, client.choose_channel_batch(own), strict=True)
            ]
        )
    recorded(client, "networks", name)


def report_all(client, name, devices, minutes, acks):
    """Each device reports 20 packets on every channel. `acks` is by channel and minute."""
    channels = client.get("networks", name)["channels"]
    for minute in minutes:
        shared = {"network_id": name, "plays": 20, "at": START + 60 * minute}
        client.feedback_batch(
            [
                shared | {"device_id": device, "channel": channel, "acks": acks(channel, minute)}
                for device in devices
                for channel in channels
            ]
        )
    recorded(client, "networks", name)


def recorded(client, kind, name):
    """Wait until history has all that has been sent."""
    history(client, kind, name, client.get(kind, name)["decisions" if kind == "cells" else "plays"])
