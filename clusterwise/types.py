"""Base classes and array types that the whole core shares."""

import math
import operator
from collections.abc import Iterable
from functools import reduce
from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict

from clusterwise.starting import schema_config

Array = NDArray[Any]
Stage = Literal["states", "trajectories"]


def _finite_or_none(value: Any) -> Any:
    return None if isinstance(value, (float, np.floating)) and not math.isfinite(value) else value


# JSON holds no NaN: an undefined figure is null.
Figure = Annotated[float | None, BeforeValidator(_finite_or_none)]


class Options(BaseModel):
    """What a user writes: frozen, and a misspelt field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, **schema_config())


class Record(BaseModel):
    """What a user reads."""

    model_config = ConfigDict(**schema_config())


def by_tag(tag: str, *classes: Any) -> dict[str, Any]:
    """Each class under every value that its Literal field `tag` can have."""
    return {name: kind for kind in classes for name in get_args(kind.model_fields[tag].annotation)}


def union_of(classes: Iterable[Any]) -> Any:
    return reduce(operator.or_, classes)


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Random numbers that depend on what they are for (a k, a replicate), not on what ran before."""
    return np.random.default_rng([seed, *stream])
