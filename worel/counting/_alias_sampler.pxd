from libc.stdint cimport int32_t, uint32_t, uint64_t

from worel.simd.prefetch cimport prefetch_read

cdef struct Bucket:
    uint32_t threshold  # the probability of the bucket's own index, scaled to 2**32
    int32_t alias

cdef class AliasSampler:
    cdef Bucket* buckets
    cdef list buffers
    cdef readonly Py_ssize_t size


cdef inline uint64_t draw_bits(uint64_t* state) noexcept nogil:
    """Advance `state` and return 64 random bits, by SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL
    return z ^ z >> 31


cdef inline uint32_t draw_integer(uint64_t* state, uint32_t limit) noexcept nogil:
    """Return a uniform integer in [0, limit)."""
    return (draw_bits(state) >> 32) * limit >> 32


cdef inline bint draw_bernoulli(uint64_t* state, float probability) noexcept nogil:
    """Return True with `probability`. A probability of 1 or more does not advance `state`."""
    return probability >= 1 or <int32_t>(draw_bits(state) >> 33) < probability * 2147483648.0


cdef inline int32_t draw_sample(AliasSampler sampler, uint64_t* state) noexcept nogil:
    """Return an index in [0, sampler.size), with probability proportional to its weight."""
    cdef uint64_t bits = draw_bits(state)
    cdef int32_t index = (bits >> 32) * sampler.size >> 32
    cdef Bucket bucket = sampler.buckets[index]
    # Branchless form of `index if low_bits < threshold else alias`.
    return bucket.alias ^ (index ^ bucket.alias) & -<int32_t>(<uint32_t>bits < bucket.threshold)


cdef inline void prefetch_samples(AliasSampler sampler, uint64_t state, Py_ssize_t count) noexcept nogil:
    """Prefetch the buckets that the next `count` calls of `draw_sample` will read, starting from `state`."""
    cdef Py_ssize_t _
    for _ in range(count):
        prefetch_read(sampler.buckets + ((draw_bits(&state) >> 32) * sampler.size >> 32))
