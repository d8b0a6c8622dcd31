"""Immutable records: the only classes that a saved fit may hold."""

from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

RECORDS: dict[str, Any] = {}


@dataclass_transform(frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that can be saved. Its name and fields are the file format."""
    known = RECORDS.get(cls.__name__)
    if known is not None and known.__module__ != cls.__module__:
        raise TypeError(f"{known.__module__} already has a record called {cls.__name__}")
    # Results print themselves and hold arrays, which have no plain equality.
    plain = cls.__repr__ is object.__repr__
    RECORDS[cls.__name__] = dataclass(frozen=True, repr=plain, eq=plain)(cls)
    return cls
