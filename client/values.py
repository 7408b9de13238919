"""Labels, metadata and boxes as programs hold them, NumPy's, torch's and pandas's types among them, made plain."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat, TypeAlias

import pydantic_core
from pydantic import TypeAdapter, ValidationError

from newkind.boxes import Edges, edges
from newkind.errors import InvalidInput, describe
from newkind.labels import clean_label
from newkind.schemas import Metadata

LabelLike: TypeAlias = str | SupportsFloat
BoxLike: TypeAlias = str | Iterable[SupportsFloat]
BoxesLike: TypeAlias = BoxLike | Iterable[BoxLike | Iterable[BoxLike] | None]

_METADATA: TypeAdapter[Metadata] = TypeAdapter(Metadata)
_PANDAS_GAPS = ("NAType", "NaTType")


def label(value: LabelLike) -> str:
    """A number is written as people write it: 3.0, which pandas makes of 3 in a column with gaps, is "3"."""
    plain = _plain(value)
    if isinstance(plain, str):
        return clean_label(plain)
    if isinstance(plain, int) or (isinstance(plain, float) and math.isfinite(plain)):
        return str(plain).removesuffix(".0")
    kind = plain if plain is None or isinstance(plain, float) else f"a {type(value).__name__}"
    raise InvalidInput(f'The label is {kind}. Give text or a number, before the photos: teach("leek", photos).')


def labels(values: LabelLike | Iterable[LabelLike]) -> list[str]:
    plain = _plain(values)
    return [label(each) for each in (plain if _is_collection(plain) else [plain])]


def metadata(value: Mapping[Any, Any] | None) -> Metadata | None:
    """As JSON holds it. NaN, which is how pandas says "missing", becomes None."""
    if value is None:
        return None
    try:
        return _METADATA.validate_json(
            pydantic_core.to_json(_without_gaps(value), fallback=_json_value, inf_nan_mode="null")
        )
    except ValidationError as error:
        raise InvalidInput(f"The metadata must be a dict that JSON can hold: {describe(error)}") from None
    except pydantic_core.PydanticSerializationError as error:
        raise InvalidInput(f"The metadata must be a dict that JSON can hold: {str(error).split(': ')[-1]}.") from None


def box(value: BoxLike) -> Edges:
    """A list of one box, as a detector gives it, is that box."""
    if not _is_box(given := _listed(value)):
        if len(given) != 1:
            raise InvalidInput(f"`box` takes one box, not {len(given)}. For several, give classify_many `boxes`.")
        value = given[0]
    try:
        return edges(value)
    except ValueError as error:
        raise InvalidInput(f"{str(error)[0].upper()}{str(error)[1:]}.") from None


def boxes(value: BoxesLike | None, photos: int) -> list[list[Edges | None]]:
    """The regions to look at in each photo. None stands for the whole photo."""
    given = _listed(value)
    if given is None or _is_box(given):
        return [_regions(given)] * photos
    if photos == 1 and len(given) != 1:
        return [_regions(given)]
    if len(given) != photos:
        raise InvalidInput(
            f"There are {len(given)} boxes for {photos} photos. Give each a box, a list of them or None."
        )
    return [_regions(_listed(each)) for each in given]


def is_missing(value: object) -> bool:
    """None, or what stands in the gap of a pandas column."""
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ in _PANDAS_GAPS


def _regions(given: Any) -> list[Edges | None]:
    if is_missing(given) or (isinstance(given, list) and given and all(map(is_missing, given))):
        return [None]
    return [box(given)] if _is_box(given) else [box(each) for each in given]


def _is_box(given: Any) -> bool:
    """Whether it is meant as one box, and not as a list of them. `box` says what is wrong with it."""
    if not isinstance(given, list):
        return True
    first = _plain(given[0]) if given else None
    return not is_missing(first) and not _is_collection(first) and "," not in str(first)


def _listed(value: Any) -> Any:
    plain = _plain(value.to_numpy() if hasattr(value, "to_numpy") else value)
    return list(plain) if _is_collection(plain) else plain


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _without_gaps(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_gaps(each) for key, each in value.items()}
    return None if is_missing(value) else value


def _json_value(value: Any) -> Any:
    if is_missing(value):
        return None
    for method in ("to_dict", "tolist"):
        if hasattr(value, method):
            return _without_gaps(getattr(value, method)())
    raise TypeError(f"it holds a {type(value).__name__}")
