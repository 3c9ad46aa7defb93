"""Opens a saved model of any class."""

import os
from typing import Literal

from worel import storage
from worel.pas.model import PasModel
from worel.skipgram.dependency_skip_gram import DependencySkipGram
from worel.skipgram.worel import WoRel
from worel.utils.sources import get_display_name

Model = WoRel | DependencySkipGram | PasModel

MODEL_CLASSES: tuple[type[Model], ...] = (WoRel, DependencySkipGram, PasModel)


def load(path: str | os.PathLike[str], mmap: Literal["r", "c"] | None = None) -> Model:
    """Read a saved `WoRel`, `DependencySkipGram` or `PasModel`, whichever the file holds.

    Args:
        path: A path or URL, compressed or not. No code in the file is run.
        mmap: Leave the tables on disk: `"r"` is read-only, and `"c"` copies on write.

    Raises:
        ValueError: The file is corrupt, or does not hold a model.
    """
    description, arrays = storage.read(path, mmap)
    model_type = description.get("kind")
    for model_class in MODEL_CLASSES:
        if model_type == model_class.MODEL_TYPE:
            return model_class.from_file_contents(description, arrays, path)
    supported = ", ".join(model_class.MODEL_TYPE for model_class in MODEL_CLASSES)
    raise ValueError(f"{get_display_name(path)} holds a {model_type!r:.80}, but worel.load opens only {supported}")
