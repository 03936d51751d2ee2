import pytest

from guardband_client import fields

POSITIONAL = {"cell_id", "busy", "call_type", "calls", "network_id", "device_id"}


@pytest.mark.parametrize(
    ("typed", "schema"),
    [
        (fields.AdmitFields, "AdmitRequest"),
        (fields.ChooseFields, "ChooseRequest"),
        (fields.FeedbackFields, "FeedbackRequest"),
        (fields.ReconcileFields, "LiveCalls"),
        (fields.Uplink, "Uplink"),
    ],
)
def test_the_typed_fields_are_the_services(client, typed, schema):
    served = client.get("openapi.json")["components"]["schemas"][schema]["properties"]
    assert typed.__annotations__.keys() == served.keys() - POSITIONAL
