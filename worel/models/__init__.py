"""The base class of all models, with its settings, vocabulary rules and serialization."""
