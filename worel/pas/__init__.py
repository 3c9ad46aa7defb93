"""`PasModel`, which trains on predicate-argument structures (Hashimoto et al. 2014)."""
