import numpy as np
import pytest

from app.admission.gate import Gate


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"busy": -1}, "busy: .*greater than or equal to 0"),
        ({"busy": 1.5}, "busy: .*integer"),
        ({"call_type": "video"}, "call_type: no class 'video'"),
        ({"at": 1.7e12}, "at: should be Unix seconds"),
        ({"at": float("nan")}, "at: .*finite"),
        ({"feedback": (-1, 2)}, "feedback.cost"),
        ({"call_type": "handoff", "feedback": (1, 2)}, "feedback: it goes with new calls"),
        ({"busy_by_class": {"new": 2}}, "adds up to 2, but busy is 3"),
        ({"busy_by_class": {"video": 3}}, "busy_by_class: no class 'video'"),
        ({"call_type": "handoff"}, "'handoff' has max_units"),
    ],
)
def test_it_refuses_what_the_service_refuses_and_changes_nothing(call, cause):
    gate = Gate(capacity=20, classes={"new": {}, "handoff": {"max_units": 5}})
    with pytest.raises(ValueError, match=cause):
        gate.admit(**{"busy": 3} | call)
    assert gate.status()["decisions"] == 0


def test_it_takes_numpys_numbers():
    gate = Gate(capacity=20)
    assert gate.admit(np.int64(3), at=np.float32(1), busy_by_class={"new": np.int32(3)})
