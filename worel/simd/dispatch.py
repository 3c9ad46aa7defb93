"""Selects the compiled variant of each kernel for the CPU's instruction set."""

import os
from importlib import import_module
from types import ModuleType

from worel.simd._cpu import get_supported_instruction_sets

_SUPPORTED = get_supported_instruction_sets()
_SELECTED = os.environ.get("WOREL_INSTRUCTION_SET") or _SUPPORTED[-1]
if _SELECTED not in _SUPPORTED:
    raise ImportError(f"WOREL_INSTRUCTION_SET is {_SELECTED!r}, but this CPU supports only {', '.join(_SUPPORTED)}")


def instruction_set() -> str:
    """Return the instruction set of the kernels in use.

    It is the fastest that the CPU supports, unless the environment variable `WOREL_INSTRUCTION_SET` names another.

    Returns:
        "avx512", "avx2" or "baseline" (SSE2 on x86-64, NEON on Arm).
    """
    return _SELECTED


def import_kernel(module_prefix: str, instruction_set_name: str = _SELECTED) -> ModuleType:
    """Import the extension module `{module_prefix}_{instruction_set_name}`."""
    return import_module(f"{module_prefix}_{instruction_set_name}")
