"""The training kernel of `PasModel`."""
