"""Draws the figures of the `plot` methods from labels and arrays. Nothing here uses pyplot."""

import io
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from worel.utils.display import escape_unprintable

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontProperties
    from matplotlib.text import Text
    from matplotlib.textpath import text_to_path
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("plots need matplotlib: pip install 'worel[plot]'", name=error.name) from error

MAX_ROLES = 100
MAX_WORDS = 150
MAX_LABEL_LENGTH = 28
ACCENT_COLOR = "#24567f"
ARC_COLOR = "#777777"
WORD_FONT_SIZE = 11
ROLE_FONT_SIZE = 8
POINTS_PER_INCH = 72

# The tree layout, in inches. Arcs lie above y = 0 and all text lies below it, so no arc can cross a label.
ARC_LEVEL_HEIGHT = 0.2
ARC_START_OFFSET = 0.07  # from the center of the head, where the head's own incoming arc ends
ARROW_Y = 0.04
ROLE_BASELINE_Y = -0.15
WORD_BASELINE_Y = -0.36
BAR_TOP_Y = -0.47
MAX_BAR_HEIGHT = 0.8
BAR_WIDTH = 0.26
COLUMN_GAP = 0.18


class NotebookFigure(Figure):
    """A figure that a notebook displays without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def plot_gates(roles: Sequence[str], gates: Sequence[np.ndarray], ax: Axes | None) -> Figure:
    """Draw Figure 1 of Konkol (2017): one strip per role, dark in the dimensions that come from the dependent.

    Args:
        roles: The roles, from top to bottom.
        gates: One array of shape (vector_size,) per role.
        ax: The axes to draw in, or None for a new figure.

    Returns:
        The figure that contains the axes.

    Raises:
        ValueError: There are no roles, or more than `MAX_ROLES`.
    """
    _check_item_count(len(roles), MAX_ROLES, "roles")
    figure, ax = _prepare_axes(ax, width=9, height=max(0.9 + 0.3 * len(roles), 2.4))
    image = ax.imshow(np.array(gates), cmap="gray", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    labels = [f"{_format_label(role)} ({gate.mean():.2f})" for role, gate in zip(roles, gates, strict=True)]
    ax.set_yticks(range(len(roles)), labels, parse_math=False, usetex=False)
    for row in range(1, len(roles)):
        ax.axhline(row - 0.5, color="white", linewidth=3)
    ax.set(xlabel="dimension", ylabel="role (mean head weight)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.tick_params(axis="y", length=0)
    ax.spines[:].set_visible(False)
    colorbar = ax.figure.colorbar(image, ax=ax, pad=0.015)
    colorbar.set_ticks([0, 0.5, 1], labels=["0 dependent", "0.5", "1 head"])
    return figure


def plot_cosines(roles: Sequence[str], cosines: np.ndarray, ax: Axes | None, *, clustered: bool) -> Figure:
    """Draw a heat map of the cosines between roles.

    Args:
        roles: The roles.
        cosines: An array of shape (len(roles), len(roles)).
        ax: The axes to draw in, or None for a new figure.
        clustered: Whether to reorder the roles so that similar ones are adjacent.

    Returns:
        The figure that contains the axes.

    Raises:
        ValueError: There are no roles, or more than `MAX_ROLES`.
    """
    _check_item_count(len(roles), MAX_ROLES, "roles")
    order = np.arange(len(roles))
    if clustered and len(roles) > 2:
        order = leaves_list(linkage(cosines, "average", optimal_ordering=True))
    labels = [_format_label(roles[row]) for row in order.tolist()]
    label_width = max(_measure_text_width(label, WORD_FONT_SIZE) for label in labels)
    height = 1.5 + 0.25 * len(roles) + label_width
    figure, ax = _prepare_axes(ax, width=height + 1, height=height)
    ordered_cosines = cosines[np.ix_(order, order)]
    image = ax.imshow(ordered_cosines, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ax.set_xticks(range(len(roles)), labels, rotation=90, parse_math=False, usetex=False)
    ax.set_yticks(range(len(roles)), labels, parse_math=False, usetex=False)
    ax.tick_params(length=0)
    ax.figure.colorbar(image, ax=ax, label="cosine")
    return figure


def plot_tree(
    words: Sequence[str], heads: Sequence[int], roles: Sequence[str], weights: np.ndarray, ax: Axes | None
) -> Figure:
    """Draw a dependency tree, with a bar under each word for its weight in the sentence vector.

    Args:
        words: The words of one sentence.
        heads: The 1-based index of each word's head, or 0 for a root.
        roles: The role of each word.
        weights: An array of shape (len(words),).
        ax: The axes to draw in, or None for a new figure.

    Returns:
        The figure that contains the axes.

    Raises:
        ValueError: There are no words, or more than `MAX_WORDS`.
    """
    _check_item_count(len(words), MAX_WORDS, "words")
    word_labels = [_format_label(word) for word in words]
    role_labels = [_format_label(role) for role in roles]
    word_widths = [_measure_text_width(label, WORD_FONT_SIZE) for label in word_labels]
    role_widths = [_measure_text_width(label, ROLE_FONT_SIZE) for label in role_labels]
    column_widths = np.maximum(word_widths, role_widths).clip(min=BAR_WIDTH) + COLUMN_GAP
    centers = np.cumsum(column_widths) - column_widths / 2
    arc_heights = ARC_LEVEL_HEIGHT * _compute_arc_levels(heads)

    width = column_widths.sum()
    top, bottom = arc_heights.max() + 0.05, BAR_TOP_Y - MAX_BAR_HEIGHT - 0.25
    figure, ax = _prepare_axes(ax, width=width + 0.1, height=top - bottom + 0.1)
    ax.set(xlim=(0, width), ylim=(bottom, top))
    ax.set_axis_off()

    _draw_arcs(ax, centers, heads, arc_heights)
    bar_heights = MAX_BAR_HEIGHT * np.abs(weights) / max(np.abs(weights).max(), 1e-12)
    ax.bar(centers, -bar_heights, BAR_WIDTH, bottom=BAR_TOP_Y, color=ACCENT_COLOR)
    for index, x in enumerate(centers):
        _draw_label(ax, x, ROLE_BASELINE_Y, role_labels[index], ROLE_FONT_SIZE).set_color(ACCENT_COLOR)
        _draw_label(ax, x, WORD_BASELINE_Y, word_labels[index], WORD_FONT_SIZE)
        _draw_label(ax, x, BAR_TOP_Y - bar_heights[index] - 0.14, f"{weights[index]:.0%}", ROLE_FONT_SIZE)
    return figure


def plot_loss(losses: Sequence[float], ax: Axes | None) -> Figure:
    """Draw the loss curve.

    Args:
        losses: The mean loss per example in each epoch.
        ax: The axes to draw in, or None for a new figure.

    Returns:
        The figure that contains the axes.

    Raises:
        ValueError: `losses` is empty.
    """
    if not losses:
        raise ValueError("there is no loss to plot: this model has not finished an epoch")
    figure, ax = _prepare_axes(ax, width=6, height=3.5)
    ax.plot(range(1, len(losses) + 1), losses, marker="o", markersize=4)
    ax.set(xlabel="epoch", ylabel="mean loss per example", xlim=(0.5, len(losses) + 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def _prepare_axes(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """Return `ax` and its top-level figure, or new axes in a figure of the given size in inches."""
    if ax is None:
        ax = NotebookFigure((width, height), layout="constrained").add_subplot()
    return ax.figure.figure, ax  # ax.figure may be a subfigure


def _check_item_count(count: int, maximum: int, item_name: str) -> None:
    if not 1 <= count <= maximum:
        raise ValueError(f"a plot shows from 1 to {maximum} {item_name}, not {count}")


def _compute_arc_levels(heads: Sequence[int]) -> np.ndarray:
    """Return the level of each word's incoming arc: above every shorter arc that it overlaps. Roots are highest."""
    arcs = []
    for dependent, head in enumerate(heads):
        if head:
            left, right = sorted((dependent, head - 1))
            arcs.append((right - left, dependent, slice(left, right)))
    levels = np.zeros(len(heads), int)
    gap_levels = np.zeros(len(heads), int)  # the highest arc so far between word i and word i + 1
    for _, dependent, gaps in sorted(arcs):
        levels[dependent] = gap_levels[gaps].max() + 1
        gap_levels[gaps] = levels[dependent]
    levels[levels == 0] = levels.max() + 1
    return levels


def _draw_arcs(ax: Axes, centers: np.ndarray, heads: Sequence[int], arc_heights: np.ndarray) -> None:
    for x, head, height in zip(centers, heads, arc_heights, strict=True):
        if head:
            head_x = centers[head - 1]
            start_x = head_x + ARC_START_OFFSET * np.sign(x - head_x)
            ax.plot([start_x, start_x, x, x], [0, height, height, ARROW_Y], color=ARC_COLOR, linewidth=0.8)
        else:
            ax.plot([x, x], [height, ARROW_Y], color=ARC_COLOR, linewidth=0.8)
    ax.plot(centers, np.full(len(centers), ARROW_Y), "v", color=ARC_COLOR, markersize=4)


def _draw_label(ax: Axes, x: float, baseline_y: float, label: str, font_size: int) -> Text:
    return ax.text(x, baseline_y, label, size=font_size, ha="center", parse_math=False, usetex=False)


def _format_label(text: str) -> str:
    label = escape_unprintable(text)
    if len(label) > MAX_LABEL_LENGTH:
        return label[: MAX_LABEL_LENGTH - 1] + "…"
    return label


def _measure_text_width(label: str, font_size: int) -> float:
    """Return the width of `label` in inches."""
    width, _, _ = text_to_path.get_text_width_height_descent(label, FontProperties(size=font_size), ismath=False)
    return width / POINTS_PER_INCH
