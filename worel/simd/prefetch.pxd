cdef extern from *:
    """
    /* Without the asm, GCC deletes a loop that only prefetches. */
    #define prefetch_read(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
    """
    void prefetch_read(const void* address) noexcept nogil  # loads the cache line in shared state
