"""The sections of speed.py. Each is a function of a `BenchmarkContext`, whose docstring is printed above its table."""
