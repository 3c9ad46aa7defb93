"""Composes one vector for a dependency tree. docs/sentences.md has the equations."""
