"""Validates the arguments of `train` that are not settings of the model."""

import logging
from collections.abc import Iterable

from gensim.models.callbacks import CallbackAny2Vec

from worel.models.settings import drop_unset
from worel.validation import check_number

logger = logging.getLogger(__name__)

CALLBACK_EVENTS = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")


def check_unused_arguments(word_count: int, queue_factor: int) -> None:
    """Raise a `ValueError` unless these arguments of gensim have their defaults."""
    if word_count != 0 or queue_factor != 2:
        raise ValueError(
            "word_count and queue_factor have no meaning here: there is no job queue, "
            "and train(corpus, resume=True) continues an interrupted run"
        )


def check_schedule(epochs: int | None, start_alpha: float | None, end_alpha: float | None, resume: bool) -> None:
    """Raise an error if a learning rate is invalid, or if a resumed run is given a schedule."""
    for name, alpha in drop_unset({"start_alpha": start_alpha, "end_alpha": end_alpha}).items():
        check_number(name, alpha, 0)
    if resume and (epochs, start_alpha, end_alpha) != (None, None, None):
        raise ValueError("a resumed run keeps its own epochs, start_alpha and end_alpha")


def validate_callbacks(callbacks: Iterable[CallbackAny2Vec] | None) -> list[CallbackAny2Vec]:
    callbacks = list(callbacks or ())
    for callback in callbacks:
        if not all(hasattr(callback, event) for event in CALLBACK_EVENTS):
            raise TypeError(f"{callback!r} is not a callback: subclass gensim's CallbackAny2Vec")
    return callbacks


def warn_if_different(name: str, expected: int | None, actual: int) -> None:
    if expected not in (None, actual):
        logger.warning("%s is %s, but the corpus has %d; the schedule follows the corpus", name, expected, actual)
