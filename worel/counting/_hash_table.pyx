"""Hash tables for the int64 keys of dependency contexts and phrases."""

cimport cython
from cpython cimport pythread
from libc.stdint cimport INT32_MAX
from libc.string cimport memset

import numpy as np

cdef enum:
    MAX_SHARDS = 256
    SHARD_SHIFT = 56          # the top 8 bits of a hash select the shard
    KEYS_PER_SHARD = 1 << 14  # so that a shard fits in the L2 cache
    FIRST_SHARD_STRIDE = 37   # odd, so that successive calls start at every shard in turn
    PREFETCH_DISTANCE = 12    # in keys

SLOT_DTYPE = np.dtype([("key", np.int64), ("value", np.int32)])


cdef size_t compute_slot_count(size_t key_count) noexcept:
    """Return a power of two at which `key_count` keys give a load factor below 3/4."""
    cdef size_t slot_count = 16
    while 3 * slot_count < 4 * key_count + 8:
        slot_count *= 2
    return slot_count


cdef class KeyTable:
    """Maps each of the int64 (size,) `keys` to its 1-based index, and any other key to 0."""

    def __cinit__(self, const int64_t[::1] keys not None):
        # Allocated by NumPy, which requests huge pages.
        cdef Slot[::1] slots = np.zeros(compute_slot_count(2 * keys.shape[0]), SLOT_DTYPE)
        cdef Py_ssize_t i
        self.buffer, self.size = slots, keys.shape[0]
        self.table = HashTable(&slots[0], slots.shape[0] - 1, self.size)
        with nogil:
            for i in range(self.size):
                prefetch_slot(self, keys[min(i + PREFETCH_DISTANCE, self.size - 1)])
                find_slot(self, keys[i])[0] = Slot(keys[i], i + 1)


@cython.final
cdef class KeyCounter:
    """Counts up to `capacity` distinct keys exactly, and beyond that evicts the least frequent. It is thread-safe."""

    cdef Slot[::1] slots
    cdef HashTable shards[MAX_SHARDS]
    cdef pythread.PyThread_type_lock locks[MAX_SHARDS]
    cdef size_t shard_count, first_shard

    def __cinit__(self, size_t capacity):
        cdef size_t shard
        self.shard_count = 1
        while self.shard_count < MAX_SHARDS and 2 * self.shard_count * KEYS_PER_SHARD <= capacity:
            self.shard_count *= 2
        cdef size_t padded_capacity = capacity + capacity // 32  # shards fill unevenly
        cdef size_t slots_per_shard = compute_slot_count(padded_capacity // self.shard_count)
        self.slots = np.zeros(self.shard_count * slots_per_shard, SLOT_DTYPE)
        for shard in range(self.shard_count):
            self.shards[shard] = HashTable(&self.slots[shard * slots_per_shard], slots_per_shard - 1, 0)
            self.locks[shard] = pythread.PyThread_allocate_lock()
            if self.locks[shard] == NULL:
                raise MemoryError

    def __dealloc__(self):
        for shard in range(self.shard_count):
            if self.locks[shard] != NULL:
                pythread.PyThread_free_lock(self.locks[shard])

    def add(self, const int64_t[::1] keys not None):
        """Increment the count of each of the int64 (n,) `keys`. Negative keys are ignored."""
        cdef int64_t[::1] sorted_keys = np.empty(keys.shape[0] + 1, np.int64)
        cdef size_t offsets[MAX_SHARDS + 2]
        cdef size_t step, shard, shard_mask = self.shard_count - 1
        cdef Py_ssize_t i
        self.first_shard += FIRST_SHARD_STRIDE  # concurrent calls start at different shards, to avoid contention
        cdef size_t first_shard = self.first_shard
        with nogil:
            # Counting sort by shard. Afterwards, a shard's keys are sorted_keys[offsets[shard]:offsets[shard + 1]].
            memset(offsets, 0, sizeof(offsets))
            for i in range(keys.shape[0]):
                offsets[(hash_key(keys[i]) >> SHARD_SHIFT & shard_mask) + 2] += keys[i] >= 0
            for shard in range(self.shard_count):
                offsets[shard + 2] += offsets[shard + 1]
            for i in range(keys.shape[0]):
                if keys[i] >= 0:
                    shard = hash_key(keys[i]) >> SHARD_SHIFT & shard_mask
                    sorted_keys[offsets[shard + 1]] = keys[i]
                    offsets[shard + 1] += 1
            for step in range(self.shard_count):
                shard = (first_shard + step) & shard_mask
                pythread.PyThread_acquire_lock(self.locks[shard], pythread.WAIT_LOCK)
                increment_counts(&self.shards[shard], &sorted_keys[offsets[shard]], offsets[shard + 1] - offsets[shard])
                pythread.PyThread_release_lock(self.locks[shard])

    def items(self, int32_t min_count):
        """Return the keys whose count is `min_count` or more, and their counts, as two unordered int64 (n,) arrays."""
        cdef Py_ssize_t i, match_count = 0
        key_count = sum([self.shards[i].key_count for i in range(MAX_SHARDS)])
        cdef int64_t[:, ::1] matches = np.empty((2, key_count + 1), np.int64)
        with nogil:
            for i in range(self.slots.shape[0]):
                matches[0, match_count], matches[1, match_count] = self.slots[i].key, self.slots[i].value
                match_count += self.slots[i].value >= max(min_count, 1)  # branchless append
        return np.array(matches[0, :match_count]), np.array(matches[1, :match_count])


cdef void increment_counts(HashTable* shard, const int64_t* keys, size_t key_count) noexcept nogil:
    cdef HashTable table = shard[0]  # a local copy avoids false sharing between shards
    cdef Slot* slot
    cdef size_t i
    for i in range(key_count):
        prefetch_read(get_initial_slot(&table, keys[min(i + PREFETCH_DISTANCE, key_count - 1)]))
        slot = probe_slots(&table, keys[i])
        table.key_count += slot.value == 0
        slot[0] = Slot(keys[i], slot.value + (slot.value < INT32_MAX))  # saturating increment
        if 4 * table.key_count > 3 * table.mask:
            evict_rare_keys(&table)
    shard.key_count = table.key_count


cdef void evict_rare_keys(HashTable* table) noexcept nogil:
    """Remove the least frequent keys, until the load factor is at most 1/2."""
    cdef size_t empty_index, step
    cdef int64_t max_evicted_count = 1
    cdef Slot slot
    while 2 * table.key_count > table.mask:
        # Reinserting the keys in slot order, starting after an empty slot, leaves no gap in any probe sequence.
        empty_index = 0
        while table.slots[empty_index].value:
            empty_index += 1
        for step in range(1, table.mask + 1):
            slot = table.slots[(empty_index + step) & table.mask]
            table.slots[(empty_index + step) & table.mask].value = 0
            if slot.value > max_evicted_count:
                probe_slots(table, slot.key)[0] = slot
            elif slot.value:
                table.key_count -= 1
        max_evicted_count += (max_evicted_count + 1) // 2
