"""The models that train by skip-gram with negative sampling: `WoRel` and `DependencySkipGram`."""
