"""Dataclasses that only the type checker freezes. To freeze at run time triples what one costs."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Kind = TypeVar("Kind")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[Kind]) -> type[Kind]:
    return dataclass(slots=True)(kind)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def frozen_keywords(kind: type[Kind]) -> type[Kind]:
    return dataclass(slots=True, kw_only=True)(kind)
