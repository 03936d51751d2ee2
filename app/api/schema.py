"""The OpenAPI schema, made fit for /docs and for client generators."""

from typing import Any

from fastapi import FastAPI

_ADMIT = {"cell_id": "mast", "busy": 12, "call_type": "new"}
_LIVE_CALLS = {"controller": "proxy-1", "calls": []}
_CHOOSE = {"network_id": "farm", "device_id": "pump"}
_FEEDBACK = _CHOOSE | {"channel": 11, "ack": True}

# Once the two PUTs have been tried, each of the others works as it stands. A plan needs calls too.
_BODIES: dict[tuple[str, str], Any] = {
    ("put", "/cells/{cell_id}"): {"capacity": 20},
    ("patch", "/cells/{cell_id}"): {"capacity": 24},
    ("put", "/cells/{cell_id}/learned"): {"from_cell": "mast"},
    ("put", "/networks/{network_id}"): {"channels": [11, 15, 20]},
    ("patch", "/networks/{network_id}"): {"channels": [11, 15, 20, 25]},
    ("post", "/admit"): _ADMIT,
    ("post", "/release"): {"cell_id": "mast", "call_id": "a84b4c76e6"},
    ("put", "/cells/{cell_id}/calls"): _LIVE_CALLS,
    ("post", "/cells/{cell_id}/calls"): _LIVE_CALLS,
    ("post", "/choose-channel"): _CHOOSE,
    ("post", "/feedback"): _FEEDBACK,
}
_PARAMETERS = {"cell_id": "mast", "network_id": "farm", "device_id": "pump", "at": 4e9}


def refine_schema(app: FastAPI) -> None:
    plain = app.openapi

    def refined() -> dict[str, Any]:
        schema = plain()
        schema["servers"] = [{"url": "."}]  # wherever the schema is, so a proxy's prefix holds
        # This gives /docs its Authorize button. A security dependency would cost every request.
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}, {}]  # a server may have no keys
        for model in schema["components"]["schemas"].values():
            for field in model.get("properties", {}).values():
                if isinstance(field.get("default"), dict):  # generators skip the route
                    field["examples"] = [field.pop("default")]
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                _add_examples(method, path, operation)
        return schema

    app.openapi = refined  # type: ignore[method-assign]


def _add_examples(method: str, path: str, operation: dict[str, Any]) -> None:
    for parameter in operation.get("parameters", ()):
        if parameter["required"]:
            parameter["example"] = _PARAMETERS.get(parameter["name"])
    if (body := _BODIES.get((method, path.removesuffix("/batch")))) is not None:
        example = {"requests": [body]} if path.endswith("/batch") else body
        operation["requestBody"]["content"]["application/json"]["example"] = example
