"""Every setting's type, checked before any work starts."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    StrictBool,
    ValidationError,
    create_model,
)

from mutatis.composition import jobs_with
from mutatis.corpus.pairs import Feature, Position
from mutatis.errors import MutatisError

Built = TypeVar("Built")
Checked = TypeVar("Checked", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class CorpusSettings(Section):
    name: str
    path: str | None
    language: str
    lexicon: str | None
    skip_malformed: bool
    strict: bool = False
    scope: Literal["noun", "sentence"] = "noun"
    to: str | None = None
    columns: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    focus: NonNegativeInt | str | None = None
    group: StrictBool | str | None = None
    split: StrictBool | str | None = None
    holdout: Literal["sentence", "lemma"] = "sentence"


class ModelSettings(Section):
    name: str | None
    revision: str | None
    random: bool
    start_token: bool = True
    device_map: str | dict[str, str | int] | None = None


class ProbeSettings(Section):
    name: Literal["logreg", "svm", "linear_svm"]
    C: Annotated[float, Field(gt=0)]
    exact: bool = False


class DataSettings(Section):
    name: Literal["augmented", "original", "balanced"]
    match_size: bool = False


class WandbSettings(Section):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None
    name: str | None
    group: str | None
    tags: list[str]


class Settings(Section):
    corpus: CorpusSettings
    model: ModelSettings
    # These three are null only where a checkpoint decides them.
    feature: Feature | None
    position: Position | None
    layer: int | Literal["all"] | None
    max_pairs: PositiveInt | None
    max_examples: PositiveInt | None
    val_fraction: Annotated[float, Field(ge=0, lt=1)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    output_dir: str
    wandb: WandbSettings
    # These are checked against the class that receives them.
    trainer: dict[str, Any]
    analysis: dict[str, Any] | None = None
    prompts: dict[str, Any] | None = None
    # Of `evaluate` alone.
    checkpoint: str | None = None
    # Of `train` alone.
    probe: ProbeSettings | None = None
    data: DataSettings | None = None
    controls: bool = False
    folds: Annotated[int, Field(ge=2)] | None = None


def validated(schema: type[Checked], values: Mapping[str, Any], prefix: str = "") -> Checked:
    try:
        checked = schema.model_validate(_with_nulls(values))
    except ValidationError as failure:
        raise MutatisError(_explain(failure, schema, prefix)) from None
    _refuse_slips(values, checked, prefix)
    return checked


def _refuse_slips(given: Mapping[str, Any], checked: BaseModel, prefix: str) -> None:
    """pydantic takes true for 1, and an unset shell variable leaves a path that means "here"."""
    for key, value in given.items():
        taken = getattr(checked, key)
        if isinstance(taken, BaseModel) and key != "wandb":
            _refuse_slips(value, taken, f"{prefix}{key}.")
        elif isinstance(value, bool) and not isinstance(taken, bool):
            raise MutatisError(f"{prefix}{key}={str(value).lower()}: should be a number")
        elif isinstance(value, str) and not value.strip() and key != "join":
            raise MutatisError(f"{prefix}{key} is empty; give it a value, or leave it out")


def build(target: Callable[..., Built], values: Mapping[str, Any], section: str) -> Built:
    """Call `target`, once `values` have been checked against its annotations."""
    hints = get_type_hints(target.__init__, include_extras=True)  # type: ignore[misc]
    fields: dict[str, Any] = {
        name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(target).parameters.items()
    }
    schema = create_model(section, __base__=Section, **fields)
    return target(**dict(validated(schema, values, f"{section}.")))


def unknown_setting(name: str, known: Iterable[str]) -> str:
    """Why a setting is refused, and what to write. `known` are those that this job may take."""
    section, _, own = name.rpartition(".")
    known = [each for each in known if each != name]
    if jobs := jobs_with(name):
        return f"{name} does not apply to this job; it is a setting of {', '.join(jobs)}"
    # A long section would make any two of its settings look alike.
    beside = {each.rpartition(".")[2]: each for each in known if each.rpartition(".")[0] == section}
    close = [each for each in known if each.rpartition(".")[2] == own]
    close += [beside[each] for each in difflib.get_close_matches(own, beside, n=1, cutoff=0.7)]
    close += difflib.get_close_matches(name, known, n=1, cutoff=0.85)
    advice = f"did you mean {close[0]}?" if close else "docs/reference.md lists them"
    return f"there is no setting {name}; {advice}"


def _with_nulls(values: Any) -> Any:
    """A W&B sweep passes null as the word None."""
    if isinstance(values, Mapping):
        return {key: _with_nulls(value) for key, value in values.items()}
    return None if values == "None" else values


def _names(schema: type[BaseModel], prefix: str) -> Iterator[str]:
    """Dotted, with those of its sections."""
    for name, field in schema.model_fields.items():
        yield prefix + name
        for kind in get_args(field.annotation) or [field.annotation]:
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from _names(kind, f"{prefix}{name}.")


def _explain(failure: ValidationError, schema: type[BaseModel], prefix: str) -> str:
    errors = failure.errors()
    first = errors[0]
    path = [str(part) for part in first["loc"]]
    if first["type"] == "extra_forbidden":
        return unknown_setting(prefix + ".".join(path), _names(schema, prefix))
    if first["type"] == "missing":
        return f"{prefix}{'.'.join(path)} must be set"
    # A value that fits no member of a union has an error for each, under the member's name.
    alike = [
        e for e in errors if e["loc"][:-1] == first["loc"][:-1] and e["input"] == first["input"]
    ]
    if len(alike) > 1 and len(path) > 1:
        path.pop()
    else:
        alike = [first]
    expected = " or ".join(
        e["msg"].split(", unable")[0].removeprefix("Input should be ") for e in alike
    )
    should = "should be " if first["msg"].startswith("Input should be") else ""
    return f"{prefix}{'.'.join(path)}={first['input']}: {should}{expected}"
