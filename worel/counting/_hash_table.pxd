from libc.stdint cimport int32_t, int64_t, uint64_t

from worel.simd.prefetch cimport prefetch_read

cdef packed struct Slot:
    int64_t key
    int32_t value  # 0 in an empty slot

cdef struct HashTable:  # open addressing with linear probing
    Slot* slots
    size_t mask  # the slot count, a power of two, minus 1
    size_t key_count

cdef class KeyTable:
    cdef object buffer
    cdef HashTable table
    cdef readonly Py_ssize_t size


cdef inline uint64_t hash_key(int64_t key) noexcept nogil:
    return <uint64_t>(key ^ key >> 23) * 0x9E3779B97F4A7C15ULL


cdef inline Slot* get_initial_slot(const HashTable* table, int64_t key) noexcept nogil:
    return table.slots + (hash_key(key) >> 24 & table.mask)


cdef inline Slot* probe_slots(const HashTable* table, int64_t key) noexcept nogil:
    """Return the slot that holds `key`, or else the empty slot where it would be inserted."""
    cdef Slot* slot = get_initial_slot(table, key)
    while slot.value and slot.key != key:
        slot = table.slots + ((slot - table.slots + 1) & table.mask)
    return slot


cdef inline Slot* find_slot(KeyTable key_table, int64_t key) noexcept nogil:
    return probe_slots(&key_table.table, key)


cdef inline void prefetch_slot(KeyTable key_table, int64_t key) noexcept nogil:
    prefetch_read(get_initial_slot(&key_table.table, key))
