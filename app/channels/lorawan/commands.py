"""Which setting a device is using, when the server doesn't say, and whether it takes advice.

Advice given after one heard frame rides on the downlink after the next, and shows in the third.
"""

from app.channels.lorawan.regions import Setting
from app.channels.lorawan.uplink import NOT_GIVEN, UplinkRow
from app.kernel.jit import jitable
from app.kernel.state import Int16, Record

BACK_OFF_FRAMES = 32  # ADR_ACK_DELAY: the shortest gap in which a device can have backed off

_PATIENCE = 8  # commands in a row. With half of all downlinks lost, that is chance once in 256.
_FIRST_PAUSE, _LONGEST_PAUSE = 64, 4_096  # heard frames; each refusal makes it four times longer


class StoredSetting(Record):
    data_rate: Int16
    tx_power_index: Int16
    nb_trans: Int16  # 0 while there is none


class Commands(Record):
    in_use: StoredSetting
    sent: StoredSetting  # what the last downlink carried, if it differs from the one in use
    advised: StoredSetting  # what the next will
    ignored: Int16  # commands in a row
    pause: Int16  # the length of the last pause in advice; 0 once the device has obeyed
    paused_for: Int16  # what is left of it
    refused_slower: bool
    refused_faster: bool


@jitable
def read(stored: StoredSetting) -> Setting:
    # Adding 0 widens them: numba compares and merges only tuples of one type.
    return Setting(stored.data_rate + 0, stored.tx_power_index + 0, stored.nb_trans + 0)


@jitable
def write(stored: StoredSetting, setting: Setting) -> None:
    stored.data_rate, stored.tx_power_index, stored.nb_trans = setting


@jitable
def setting_of(commands: Commands, uplink: UplinkRow, lost: int, restarted: bool) -> Setting:
    """The setting of a heard frame."""
    in_use, sent, advised = read(commands.in_use), read(commands.sent), read(commands.advised)
    rate, power, copies = uplink.data_rate, 0, 1
    if not restarted and not uplink.shadow:
        if rate == sent.data_rate:
            _, power, copies = sent
        elif lost >= BACK_OFF_FRAMES:  # backing off keeps the copies
            copies = sent.nb_trans
        elif rate == advised.data_rate != in_use.data_rate:  # it came quicker than by a bridge
            _, power, copies = advised
        else:
            power, copies = in_use.tx_power_index * (rate == in_use.data_rate), in_use.nb_trans
    if uplink.tx_power_index != NOT_GIVEN:
        power = uplink.tx_power_index
    if uplink.nb_trans != NOT_GIVEN:
        copies = uplink.nb_trans
    return Setting(rate, power, copies)


@jitable
def note_setting(commands: Commands, setting: Setting, seen: bool, applied: bool) -> None:
    """After a heard frame. `applied`: the downlink that follows it carries the standing advice."""
    before, sent = read(commands.in_use), read(commands.sent)
    commands.paused_for = max(commands.paused_for - 1, 0)
    ignored = applied and setting == before and setting != sent
    commands.ignored = commands.ignored + 1 if ignored else 0
    if seen and setting == sent and setting != before:
        commands.pause = commands.paused_for = 0
        commands.refused_slower = commands.refused_faster = False
    if commands.ignored >= _PATIENCE:
        commands.pause = min(max(4 * commands.pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        commands.ignored, commands.paused_for = 0, commands.pause
        commands.refused_slower |= sent.data_rate < setting.data_rate
        commands.refused_faster |= sent.data_rate > setting.data_rate
    write(commands.in_use, setting)
    write(commands.sent, read(commands.advised) if applied else setting)


@jitable
def may_try(commands: Commands, data_rate: int) -> bool:
    """Whether a change to this rate is worth a command. One refused direction leaves the other."""
    in_use = commands.in_use.data_rate
    refused = commands.refused_slower if data_rate < in_use else commands.refused_faster
    return commands.paused_for == 0 or not (refused or data_rate == in_use)
