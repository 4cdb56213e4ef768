"""The base of every typed block in a design or an analysis plan."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Spec(BaseModel):
    """Rejects unknown keys. A validator reports a fault by raising `StudyError`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, ser_json_inf_nan="strings"
    )


def _as_typed(value: Any) -> Any:
    # The YAML reader keeps a number's spelling, so that prompt 11.10 does not become 11.1.
    return getattr(value, "spelling", str(value)) if isinstance(value, int | float) else value


Label = Annotated[str, BeforeValidator(_as_typed)]
