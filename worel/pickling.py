"""Pickles name only this module and a public class, so that internal module paths can change.

`create_instance` is part of the pickle format, and must keep its name and its module.
"""

import pkgutil
from collections.abc import Callable
from typing import SupportsIndex


class PickledByPublicName:
    """A mixin for the classes that `worel` exports. A user's subclass is pickled by reference, as usual."""

    def __reduce_ex__(
        self, protocol: SupportsIndex
    ) -> tuple[Callable[[str | type], object], tuple[str | type], object]:
        cls = type(self)
        is_exported = cls.__module__.startswith("worel.")
        return create_instance, (cls.__name__ if is_exported else cls,), self.__getstate__()


def create_instance(cls: str | type) -> object:
    """Return an uninitialized instance of a class, or of the class that `worel` exports under that name."""
    return object.__new__(pkgutil.resolve_name(f"worel:{cls}") if isinstance(cls, str) else cls)
