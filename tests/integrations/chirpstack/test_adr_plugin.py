import pytest

from integrations.bridge.steering import ADVICE_FRAMES
from integrations.chirpstack.server import PLUGIN_ID
from tests.support.chirpstack import handle, run_plugin

NOW, ADVISED = [2, 1, 1], [5, 3, 2]


def test_it_has_the_id_that_the_bridge_looks_for():
    assert run_plugin("[id(), name()]") == [PLUGIN_ID, "guardband"]


@pytest.mark.parametrize(
    ("f_cnts", "expected"),
    [
        ([99, 100, 101], ADVISED),
        ([100 + ADVICE_FRAMES], ADVISED),
        ([100, 101 + ADVICE_FRAMES], NOW),
        ([3], NOW),
        ([], NOW),
    ],
)
def test_only_fresh_advice_is_relayed(f_cnts, expected):
    assert handle(NOW, f_cnts, {"guardband": "5,3,2,100"}) == expected


def test_a_device_with_adr_off_is_left_alone():
    assert handle(NOW, [101], {"guardband": "5,3,2,100"}, adr=False) == NOW


@pytest.mark.parametrize("text", [None, "", "5,3,2", "5,-3,2,100", "5.5,3,2,100", "a,b,c,d"])
def test_missing_or_damaged_advice_changes_nothing(text):
    assert handle(NOW, [101], {} if text is None else {"guardband": text}) == NOW


def test_advice_is_clamped():
    assert handle(NOW, [1], {"guardband": "9,14,9,0"}, maxDr=4, maxTxPowerIndex=5) == [4, 5, 3]
    assert handle(NOW, [1], {"guardband": "0,0,0,0"}, minDr=2) == [2, 0, 1]
