"""Parses text files into CoNLL-U shards. spaCy and Dask are imported only when they are used."""

from worel.parsing.job import ParseResult, parse

__all__ = ["ParseResult", "parse"]
