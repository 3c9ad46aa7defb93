"""The tagging and parsing network, compiled once for each instruction set."""
