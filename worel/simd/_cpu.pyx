"""Detects the instruction sets that the CPU supports."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define cpu_has(feature) __builtin_cpu_supports(feature)
    #else
    #define cpu_has(feature) 0
    #endif
    """
    const bint AVX2 '(cpu_has("avx2") && cpu_has("fma"))'
    const bint AVX512 '(cpu_has("avx512f") && cpu_has("avx512vl") && cpu_has("avx512dq"))'


def get_supported_instruction_sets():
    """Return the names of the supported instruction sets, from slowest to fastest."""
    is_supported = {"baseline": True, "avx2": AVX2, "avx512": AVX2 and AVX512}
    return [name for name in is_supported if is_supported[name]]
