"""A network's configuration, as `PUT /networks/{id}` takes it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from app.channels import lora
from app.channels.lorawan.regions import REGIONS
from app.channels.registry import ALGORITHMS, DEFAULT
from app.contract import limits
from app.kernel.parameters import Strict, params_check, params_field

Channel = Annotated[int, Field(gt=-(2**53), lt=2**53)] | limits.Name
Channels = Annotated[list[Channel], Field(min_length=1, max_length=limits.CHANNELS)]

# Each preset's channels, and their costs.
_PRESETS = {"lora-eu868": {name: lora.cost(each) for name, each in lora.SETTINGS.items()}} | {
    preset: {name: region.cost(each) for name, each in region.settings.items()}
    for preset, region in REGIONS.items()
}

if TYPE_CHECKING:
    Algorithm = str
    Preset = str
else:
    Preset = Literal[tuple(_PRESETS)]
    Algorithm = Literal[tuple(ALGORITHMS)]

_DECLARATIONS = {name: each.parameters for name, each in ALGORITHMS.items()}

TSCH_SEQUENCE = (16, 17, 23, 18, 26, 15, 25, 22, 19, 11, 12, 13, 24, 14, 20, 21)


def _channels_or_preset(schema: dict[str, Any]) -> None:
    del schema["required"]
    schema["anyOf"] = [
        {"required": ["channels"]},
        {"required": ["preset"], "properties": {"preset": {"type": "string"}}},
    ]


class NetworkConfig(Strict):
    model_config = ConfigDict(json_schema_extra=_channels_or_preset)

    preset: Preset | None = Field(
        default=None,
        description="Radio settings as the channels: `lorawan-*` behind a LoRaWAN network server, "
        "and `lora-eu868` for plain LoRa links with acks. "
        "Unless `costs` is given, they are priced by energy.",
    )
    channels: Channels = Field(description="Integers or strings, returned as given.")
    algorithm: Algorithm = DEFAULT
    params: Annotated[dict[str, Any], params_check(_DECLARATIONS)] = params_field(_DECLARATIONS)
    costs: list[Annotated[float, Field(ge=0, le=1_000)]] | None = Field(
        default=None,
        max_length=limits.CHANNELS,
        description="Per channel, a transmission's price in delivered packets.",
    )
    hopping_sequence: Channels | None = Field(
        default=None, description="For TSCH. Default: IEEE 802.15.4's, over channels 11 to 26."
    )
    idle_seconds: int | None = Field(
        default=None, ge=1, le=10**9, description="Forget a device that is silent for this long."
    )
    seed: limits.Seed | None = None

    @model_validator(mode="before")
    @classmethod
    def _filled_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("preset") not in list(_PRESETS):
            return given
        costs = _PRESETS[given["preset"]]
        algorithm = "lorawan" if given["preset"] in REGIONS else DEFAULT
        return {"channels": list(costs), "costs": [*costs.values()], "algorithm": algorithm} | given

    @field_validator("channels")
    @classmethod
    def _as_in_the_preset(cls, channels: list[int | str], info: ValidationInfo) -> list[int | str]:
        if (preset := info.data.get("preset")) and channels != list(_PRESETS[preset]):
            raise ValueError(
                "the preset fixes them; to use fewer, send `allowed` with each request"
            )
        return channels

    @field_validator("channels")
    @classmethod
    def _distinct(cls, channels: list[int | str]) -> list[int | str]:
        seen = set()
        for channel in channels:
            if str(channel) in seen:  # 11 and "11" would be one row in a CSV table
                raise ValueError(f"duplicate channel {channel!r}")
            seen.add(str(channel))
        return channels

    @model_validator(mode="after")
    def _lorawan_on_its_presets(self) -> Self:
        if (self.algorithm == "lorawan") != (self.preset in REGIONS):
            raise ValueError("algorithm: lorawan and the lorawan-* presets go only with each other")
        return self

    @model_validator(mode="after")
    def _costs_fit(self) -> Self:
        if self.costs is not None:
            if "costs" in ALGORITHMS[self.algorithm].refuses:
                raise ValueError(f"costs: {self.algorithm} can't price channels")
            if len(self.costs) != len(self.channels):
                raise ValueError(
                    f"costs: {len(self.costs)} given for {len(self.channels)} channels"
                )
        return self

    def margins(self) -> list[float] | None:
        """Per channel, its link margin in dB, where the channels have such an order."""
        ordered = self.preset == "lora-eu868"
        return [each.budget_db for each in lora.SETTINGS.values()] if ordered else None
