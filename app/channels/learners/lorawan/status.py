"""A LoRaWAN network and its links, in their own terms."""

import numpy as np

from app.channels.learner import Device, Pool
from app.channels.learners.lorawan.census import DAY_SECONDS, census_of
from app.channels.learners.lorawan.fading import SPREAD_DB
from app.channels.learners.lorawan.pooling import alike_share, floor_offset
from app.channels.learners.lorawan.state import Link, Shared
from app.channels.lorawan.commands import read
from app.channels.lorawan.regions import Region, required_snr
from app.channels.state import column
from app.contract.answers import Json


def network_totals(pool: Pool[Shared]) -> Json:
    return {"airtime_seconds": float(pool.own.airtime), "commands": round(pool.own.advice_changes)}


def network_status(region: Region, pool: Pool[Shared], now: float) -> Json:
    own, evidence, traffic = pool.own, pool.own.evidence, pool.own.traffic
    days = [census_of(own, day) for day in range(int(now // DAY_SECONDS) - 1, int(own.day) + 1)][
        -2:
    ]
    devices = sum((census.devices for census in days), np.zeros_like(own.odd_day.devices)).clip(0)
    airtimes = np.array([region.airtime(setting) for setting in region.settings.values()])
    recent = column(pool.arms, "recent_plays")
    silence = {"start": float(traffic.silence_start), "end": float(traffic.silence_end)}
    return network_totals(pool) | {
        "heard_devices": round(devices.sum()),
        "below_target": max(round(sum(census.below_target for census in days)), 0),
        "refusing": max(round(sum(census.refusing for census in days)), 0),
        "lost": round(pool.plays.sum() - pool.acks.sum()),
        "lost_in_silences": round(own.lost_in_silences),
        "commands_per_100_uplinks": _ratio(100 * own.advice_changes, pool.plays.sum()),
        "airtime_per_frame": _ratio((recent * airtimes).sum(), recent.sum()),
        "floor_db": float(floor_offset(evidence)),
        "fading_db": _ratio((evidence.laws * SPREAD_DB).sum(), evidence.laws.sum()),
        "copies_fade_alike": float(alike_share(evidence)),
        "steps_per_1000_frames": _ratio(1_000 * evidence.steps.sum(), evidence.watched),
        "last_silence": silence if traffic.silence_end > traffic.silence_start else None,
        "settings": [
            {
                "channel": name,
                **setting.fields(),
                "spreading_factor": region.spreading_factor(setting.data_rate),
                "airtime": float(airtimes[arm]),
                "devices": round(devices[arm]),
                "plays": round(pool.arms[arm].plays),
                "acks": round(pool.arms[arm].acks),
            }
            for arm, (name, setting) in enumerate(region.settings.items())
        ],
    }


def link_status(region: Region, pool: Pool[Shared], device: Device[Link]) -> Json:
    link = device.own
    in_use, counter = read(link.commands.in_use), link.counters.current
    floor = required_snr(region.spreading_factor(in_use.data_rate))
    margin = link.snr_db - floor - floor_offset(pool.own.evidence)
    measured = {
        "snr": link.snr_db,
        "fading_db": link.fading_db,
        "margin_db": margin if in_use.data_rate < len(region.payloads) else None,
        "expected_delivery": 1 - link.advised_loss,
        "best_delivery": 1 - link.least_loss,
    }
    return {
        "channel": in_use.name if counter.span else None,
        "advice": read(link.commands.advised).name,
        **{
            name: round(float(value), 4) if link.heard and value is not None else None
            for name, value in measured.items()
        },
        "recent_delivery": _ratio(min(link.recent_heard, link.recent_sent), link.recent_sent),
        "below_target": bool(link.standing.below_target),
        "refusing": bool(link.standing.refusing),
        "shadow": bool(link.shadow),
        "commands": int(link.advice_changes),
        "lost": round((column(device.arms, "plays") - column(device.arms, "acks")).sum()),
        "lost_in_silences": int(link.lost_in_silences),
        "f_cnt": int(counter.newest) if counter.span else None,
    }


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None
