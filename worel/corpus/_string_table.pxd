from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    # Neither byte occurs in UTF-8.
    SEPARATOR = 0xFF  # separates the fields of a key
    PADDING = 0xFE    # terminates a key, and pads it to a multiple of 8 bytes
    MIN_KEY_UNITS = 4  # most keys have this length, so hashing and comparison avoid branch mispredictions
    OVERREAD_BYTES = 32
    GROUP_SIZE = 256  # the number of keys whose cache misses overlap

cdef struct Text:
    const char* start
    size_t length

# A list of keys, stored in 8-byte units. To append one, call `begin_key`, `write_field` per field, and `end_key`.
cdef struct Keys:
    size_t size
    uint64_t* units
    size_t* ends  # the end offset of each key in `units`
    size_t units_capacity, ends_capacity

cdef struct Slot:
    uint32_t hash
    uint32_t id_plus_one  # 0 in an empty slot
    size_t start          # the offset of the key in `units`

cdef class StringTable:
    cdef Keys keys
    cdef Slot* slots
    cdef size_t slot_mask

    cdef int intern_keys(self, const Keys* keys, size_t first, size_t count, int32_t* ids, bint add) except -1 nogil
    cdef int32_t add(self, Slot* slot, const uint64_t* key, size_t length, uint32_t hash) except -1 nogil
    cdef int resize_slots(self, size_t count) except -1 nogil
    cdef Text get_field(self, size_t id, int index) noexcept nogil

cdef void* reserve(void* memory, size_t* capacity, size_t required, size_t item_size) except NULL nogil
cdef int grow_keys(Keys* keys, size_t units) except -1 nogil
cdef int extend_keys(Keys* keys, const Keys* source) except -1 nogil
cdef void free_keys(Keys* keys) noexcept nogil
cdef Text get_utf8_text(object string) except *


cdef inline size_t get_key_start(const Keys* keys, size_t index) noexcept nogil:
    return keys.ends[index - 1] if index else 0


cdef inline char* begin_key(Keys* keys, size_t length) except NULL nogil:
    """Reserve memory for a key whose fields total `length` bytes, and return its start."""
    cdef size_t start = get_key_start(keys, keys.size), required = start + (length + OVERREAD_BYTES) // 8 + 2
    if required > keys.units_capacity or keys.size == keys.ends_capacity:
        grow_keys(keys, required)
    return <char*>(keys.units + start)


cdef inline char* write_field(char* destination, Text field, bint can_overread) noexcept nogil:
    """Return the end of the copy. `can_overread` permits reading OVERREAD_BYTES, a fixed-size copy that is inlined."""
    if can_overread and field.length <= OVERREAD_BYTES:
        memcpy(destination, field.start, OVERREAD_BYTES)
    else:
        memcpy(destination, field.start, field.length)
    destination[field.length] = <char>SEPARATOR
    return destination + field.length + 1


cdef inline void end_key(Keys* keys, char* start, char* end) noexcept nogil:
    cdef size_t unit_count = max(<size_t>(end - start + 7) // 8, <size_t>MIN_KEY_UNITS)
    keys.ends[keys.size] = <uint64_t*>start - keys.units + unit_count
    keys.size += 1
    memset(end - 1, PADDING, 8 * MIN_KEY_UNITS)  # overwrites the last separator


cdef inline int add_key(Keys* keys, Text text, bint can_overread) except -1 nogil:
    """Append a key that has one field."""
    cdef char* key = begin_key(keys, text.length)
    end_key(keys, key, write_field(key, text, can_overread))
    return 0
