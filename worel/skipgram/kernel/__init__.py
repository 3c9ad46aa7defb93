"""The training kernel of the skip-gram models."""
