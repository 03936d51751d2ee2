"""A network's table of channels, with the number of devices that are on each."""

from collections import Counter

from app.engine.networks.catalogue import Networks
from app.engine.networks.network_view import DeviceView
from app.engine.records.listing import Rows

_COUNTED_DEVICES, _COUNTED_BYTES = 500, 2**22


async def channel_table(networks: Networks, network_id: str, confidence: float) -> Rows:
    """A small network's devices are counted. A large one's are divided as its traffic is."""

    def in_use(device: DeviceView) -> Rows:
        return [{"channel": device.channel_in_use()}]

    view = await networks.get(network_id)
    rows, devices = view.channels(confidence), await networks.device_count(view)
    if devices > min(_COUNTED_DEVICES, _COUNTED_BYTES // view.plan.device_size):
        return [row | {"devices": round(devices * row["share"])} for row in rows]
    page = await networks.device_page(network_id, in_use, "", _COUNTED_DEVICES)
    using = Counter(each.get("channel") for each in page.rows)
    return [row | {"devices": using[row["channel"]]} for row in rows]
