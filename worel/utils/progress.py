"""The progress bar."""

import sys

from tqdm.auto import tqdm


class ProgressBar(tqdm):
    """A tqdm bar without the monitor thread, which would outlive the bar."""

    monitor_interval = 0


def create_progress_bar(
    description: str, total: int | None, show: bool | None, unit: str = " tokens", initial: int = 0
) -> ProgressBar:
    """Create a progress bar on standard error.

    Args:
        description: The label before the bar.
        total: The final count, or None if it is unknown.
        show: Whether the bar is visible. With None, it is visible only on a terminal or in a notebook.
        unit: The label after a count.
        initial: The initial count.
    """
    if show is None:
        is_notebook = "ipykernel" in sys.modules
        is_terminal = sys.stderr is not None and sys.stderr.isatty()
        show = is_notebook or is_terminal
    return ProgressBar(
        desc=description, total=total, initial=initial, unit=unit, unit_scale=True, miniters=0, disable=not show
    )
