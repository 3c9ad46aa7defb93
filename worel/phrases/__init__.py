"""The searchable index of a corpus's phrases."""
