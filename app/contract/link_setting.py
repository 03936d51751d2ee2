"""What a LoRaWAN device is advised."""

from typing_extensions import TypedDict


class LinkSetting(TypedDict):
    """The fields of a LinkADRReq."""

    data_rate: int
    tx_power_index: int
    nb_trans: int
