"""A table of a TOML file, whose keys may be spelled in any case and with hyphens."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from radixlab.models.errors import UsageError
from radixlab.models.names import resolve


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        try:
            spelled = {resolve(key, cls.model_fields, "key"): value for key, value in data.items()}
        except UsageError as error:
            raise ValueError(str(error)) from None
        return spelled
