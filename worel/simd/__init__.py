"""Primitives for the kernels: the SIMD vector type, aligned memory, and instruction set dispatch."""
