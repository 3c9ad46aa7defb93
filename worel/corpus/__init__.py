"""Converts CoNLL-U files and parser objects to sentences and to flat integer arrays."""
