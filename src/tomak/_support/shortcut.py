"""Lets the kernel answer calls that are too small to afford a Python frame. kernel/bindings/shortcut.h says how."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

from tomak import _kernel

F = TypeVar("F", bound=Callable[..., Any])
Shortcuts = dict[str, _kernel.QuickCall | None]  # by the method's name; None where the kernel cannot answer


def shortcut(method: F) -> F:
    """The kernel answers in this method's place, once the method has put a QuickCall in `self._shortcuts`."""
    return cast(F, update_wrapper(_kernel.Shortcut(method, "_shortcuts", method.__name__), method))
