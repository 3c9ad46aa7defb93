"""Vectors for words and for the grammatical roles that join them."""

# Our dependencies import these two, which fails on a thread that outlives the main thread unless they are loaded.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401

import lazy_loader

from worel import legacy_pickles

__version__ = "0.2.0"

legacy_pickles.install_importer()

# The public names are in __init__.pyi. Each is imported on first use, because gensim takes a second to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
