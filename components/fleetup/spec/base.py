"""What every part of a stack file shares: camelCase keys in YAML, snake_case in Python, nothing unknown."""

from functools import partial
from typing import Annotated, Any, ClassVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    field_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticKnownError

from fleetup.core.durations import parse_duration
from fleetup.core.problems import InvalidInput, Problem
from fleetup.spec.outputs import derive, is_output

_NO_OUTPUT = "shapes the resource graph, so it cannot be an Output; give a plain value"


class Spec(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,  # the input may be a secret
        defer_build=True,
    )

    output_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that take an Output; for a list or a map, as an item. Code reads them through `derive`."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _accept_outputs(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return handler(value)
        except ValidationError as failure:
            # Any other mistake is reported first. A nested spec's refusal is a `value_error`.
            if not all(is_output(each["input"]) and each["type"] != "value_error" for each in failure.errors()):
                raise
        name = str(info.field_name)
        if name not in cls.output_fields:
            raise ValueError(_NO_OUTPUT)
        check = partial(cls._check_known, name)
        if isinstance(value, dict):
            return {key: derive(lambda one: check(one).popitem()[1], {key: item}) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [derive(lambda one: check(one)[0], [item]) for item in value]
        annotation = cls.model_fields[name].annotation
        if any(get_origin(each) in (list, dict) for each in (annotation, *get_args(annotation))):
            raise ValueError("cannot be an Output as a whole; give a list or map whose items are Outputs")
        return derive(check, value)

    @classmethod
    def _check_known(cls, name: str, value: Any) -> Any:
        """Apply a field's own check to the value of an Output."""
        where = f"{cls.__name__}.{name}"
        if value is None:
            raise InvalidInput([Problem(where, "is an Output that gave None; give it a value, or leave the field out")])
        try:
            return TypeAdapter(cls.model_fields[name].rebuild_annotation()).validate_python(value)
        except ValidationError as failure:
            error = failure.errors()[0]
        # The Output may be a secret, so the message does not quote it.
        message = error["msg"].removeprefix("Value error, ").replace(f'"{error["input"]}"', "the Output's value")
        raise InvalidInput([Problem(where, message)])


def refuse_output(value: object) -> None:
    """For a validator that checks the type itself, and so would describe an Output as a wrong value."""
    if is_output(value):
        raise ValueError(_NO_OUTPUT)


def required_without(other: str) -> WrapValidator:
    """For a field with an empty default and `validate_default`, which only the earlier field `other` makes optional."""

    def check(value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if not isinstance(value, str | list) or value:
            return handler(value)
        # `other` is absent where it has a mistake of its own.
        if info.data.get(other, ...) is None:
            raise PydanticKnownError("missing")
        return value

    return WrapValidator(check)


def _duration(text: str) -> str:
    if parse_duration(text) == 0:
        raise ValueError("must be longer than 0s")
    return text


_DURATION = {"title": "duration", "type": "string", "pattern": "^([0-9]+h)?([0-9]+m)?([0-9]+s)?$", "minLength": 2}

Duration = Annotated[str, AfterValidator(_duration), WithJsonSchema(_DURATION)]
"""Written 90s, 20m or 1h; `parse_duration` gives the seconds."""

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=63)]
"""A name that the user chooses. It becomes part of resource names, where `/` and `::` separate."""
