"""The base of every typed block in a design or an analysis plan."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from study.errors import StudyError, suggestion


class KeyFault(StudyError):
    """A fault in one key of a block, so that the message can give that key's line."""

    def __init__(self, key: str, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.key, self.args = key, (key, cause, remedy)


class Spec(BaseModel):
    """Rejects unknown keys. A validator reports a fault by raising `StudyError`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, ser_json_inf_nan="strings"
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise KeyFault(
                    key, f"'{key}' is not a key here.", suggestion(key, cls.model_fields)
                )
        return given


def _as_typed(value: Any) -> Any:
    # The YAML reader keeps a number's spelling, so that prompt 11.10 does not become 11.1.
    return getattr(value, "spelling", str(value)) if isinstance(value, int | float) else value


Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Label = Annotated[str, BeforeValidator(_as_typed, json_schema_input_type=str | float)]


class _OneOrMore:
    """For `Annotated[list[...], OneOrMore]`: a lone value stands for a list of one."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        listed = BeforeValidator(
            lambda value: value if isinstance(value, list | tuple) else [value]
        )
        return listed.__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        several = handler(schema)
        return {"anyOf": [several, several.get("items", {})]}


OneOrMore = _OneOrMore()
Labels = Annotated[list[Label], OneOrMore]
