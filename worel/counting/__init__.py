"""Counting and sampling of int64 keys, which encode dependency contexts, phrases and structures."""
