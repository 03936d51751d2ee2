"""What all decision requests have in common.

They are validated dictionaries: models would triple the cost of parsing.
"""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from app.contract import limits

Request = Mapping[str, Any]
Token = Annotated[str, Field(min_length=1, max_length=limits.ID_CHARACTERS)]
Time = Annotated[float, Field(ge=0, lt=limits.TIME)]  # Unix seconds

strict = with_config(
    ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)
)


@strict
class Repeatable(TypedDict):
    request_id: NotRequired[Token | None]
    """A repeat within the retry window gets the first answer again, and changes nothing."""
    at: NotRequired[Time | None]
    """Unix seconds, for simulated time and replays. Default: the server's clock."""
