"""Samples from a fixed discrete distribution in constant time, by Walker's alias method."""

import numpy as np

from worel.simd.allocation cimport allocate


cdef class AliasSampler:
    """Samples indices in proportion to `weights`, a non-negative array of shape (size,)."""

    def __cinit__(self, weights):
        weights = np.asarray(weights, np.float64)
        if weights.ndim != 1:
            raise ValueError(f"sampling weights must be one-dimensional, got shape {weights.shape}")
        if not 0 < weights.sum() < np.inf:
            raise ValueError(f"sampling weights must have a positive, finite sum, got {weights.sum()}")
        if weights.min() < 0:
            raise ValueError(f"sampling weights must be non-negative, got {weights.min()}")
        self.size, self.buffers = len(weights), []
        self.buckets = <Bucket*>allocate(self.buffers, self.size, sizeof(Bucket))
        scaled_weights = weights / weights.mean()
        cdef double[::1] mass = scaled_weights
        # Underfull buckets come first. Each is filled from the current overfull bucket, until that is underfull too.
        cdef Py_ssize_t[::1] order = np.argsort(scaled_weights >= 1, kind="stable")
        cdef Py_ssize_t first_overfull = np.count_nonzero(scaled_weights < 1), i, index, alias
        for i in range(self.size):
            index = order[i]
            if i < first_overfull < self.size:
                alias = order[first_overfull]
                self.buckets[index] = Bucket(<uint32_t>(max(mass[index], 0) * 4294967295.0), alias)
                mass[alias] -= 1 - mass[index]
                if mass[alias] < 1:
                    first_overfull += 1
            else:
                self.buckets[index] = Bucket(0, index)

    def draw_many(self, uint64_t state, Py_ssize_t count):
        """Return a list of `count` samples, and the random state after them."""
        samples = [draw_sample(self, &state) for _ in range(count)]
        return samples, state
