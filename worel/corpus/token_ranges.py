"""Processes an encoded corpus on threads, without keeping it resident in memory."""

import mmap
from collections.abc import Callable

import numpy as np

from worel.utils.threads import run_parallel

RANGE_TOKENS = 1 << 18  # the number of tokens between signal checks


def run_on_token_ranges(task: Callable[[int, int], object], tokens: np.ndarray, workers: int) -> None:
    """Call `task(start, stop)` for ranges that cover `tokens`. With one worker, the calls are in order."""

    def run_range(start: int) -> None:
        task(start, start + RANGE_TOKENS)
        release_pages(tokens, start, RANGE_TOKENS)

    run_parallel(run_range, range(0, len(tokens), RANGE_TOKENS), workers)


def release_pages(tokens: np.ndarray, start: int = 0, count: int | None = None) -> None:
    """Release the resident pages of `count` mapped tokens, by default of all. They stay readable.

    Windows, which has no `madvise`, trims the working set itself.
    """
    mapping = getattr(tokens.base, "obj", None)
    if isinstance(mapping, mmap.mmap) and hasattr(mapping, "madvise"):
        page_start = start * tokens.itemsize // mmap.PAGESIZE * mmap.PAGESIZE
        mapping.madvise(mmap.MADV_DONTNEED, page_start, (count or len(tokens)) * tokens.itemsize)
