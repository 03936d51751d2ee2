import pytest
from pydantic import ValidationError

from app.admission.config import CellConfig


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"capacity": 0}, "capacity"),
        ({"algorithm": "imaq", "capacity": 201}, "at most 200 units"),
        ({"algorithm": "guard"}, "threshold"),
        ({"algorithm": "guard", "params": {"threshold": 21}}, "more than the capacity"),
        ({"params": {"alpha": 0.1}}, "alpha"),
        ({"classes": {}}, "classes"),
        ({"classes": {"a": {"units": 21}}}, "classes.a.units"),
        ({"classes": {"a": {"weight": -1}}}, "weight"),
        ({"classes": {"a": {"max_blocking": 5}}}, "max_blocking"),
        ({"classes": {"a": {"reserved_units": 12}, "b": {"reserved_units": 9}}}, "add up to 21"),
        ({"classes": {"a": {"reserved_units": 3, "max_units": 2}}}, "more than its max_units"),
        ({"lease_seconds": 0}, "lease_seconds"),
        ({"algorithm": "imaq", "classes": {"a": {"max_blocking": 0.1}}}, "can't aim at a cap"),
    ],
)
def test_a_bad_configuration_is_refused_with_its_cause(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        CellConfig(**{"capacity": 20} | fields)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"only": 1}, -1),
        ({"handoff": 10, "new": 1}, 0),
        ({"new": 10, "handoff": 1}, 1),
        ({"gold": 5, "bronze": 1}, 0),
        ({"new": 1, "handoff": 10, "video": 3}, 1),
    ],
)
def test_the_protected_class_is_the_handoffs_or_else_the_heaviest(weights, expected):
    classes = {name: {"weight": weight} for name, weight in weights.items()}
    assert CellConfig(capacity=5, classes=classes).protected_class == expected
