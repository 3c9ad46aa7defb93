"""Interns byte strings without the GIL. IDs follow the order of insertion."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memchr

from worel.simd.prefetch cimport prefetch_read

import numpy as np

from worel.normalization import normalize_word

cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define use_huge_pages(start, size) \\
        madvise((char*)start - (size_t)start % 4096, size + (size_t)start % 4096, MADV_HUGEPAGE)
    #else
    #define use_huge_pages(start, size)
    #endif
    """
    void use_huge_pages(void* start, size_t size) noexcept nogil  # the hint that NumPy gives for its arrays

cdef enum:
    BATCH_SIZE = 1024  # the number of keys between signal checks
    INITIAL_SLOT_COUNT = 1024
    MIN_HUGE_PAGE_BYTES = 1 << 22  # in a larger table, TLB misses dominate the lookup time


cdef void* reserve(void* memory, size_t* capacity, size_t required, size_t item_size) except NULL nogil:
    """Return `memory`, reallocated if `capacity` is less than `required` items."""
    if memory != NULL and required <= capacity[0]:
        return memory
    cdef size_t new_capacity = required + required // 2 + 64
    memory = realloc(memory, new_capacity * item_size)
    if memory == NULL:
        with gil:
            raise MemoryError
    if new_capacity * item_size >= MIN_HUGE_PAGE_BYTES:
        use_huge_pages(memory, new_capacity * item_size)
    capacity[0] = new_capacity
    return memory


cdef int grow_keys(Keys* keys, size_t units) except -1 nogil:
    keys.units = <uint64_t*>reserve(keys.units, &keys.units_capacity, units, sizeof(uint64_t))
    keys.ends = <size_t*>reserve(keys.ends, &keys.ends_capacity, keys.size + 1, sizeof(size_t))
    return 0


cdef int extend_keys(Keys* keys, const Keys* source) except -1 nogil:
    cdef size_t start = get_key_start(keys, keys.size), units = get_key_start(source, source.size), i
    keys.units = <uint64_t*>reserve(keys.units, &keys.units_capacity, start + units, sizeof(uint64_t))
    keys.ends = <size_t*>reserve(keys.ends, &keys.ends_capacity, keys.size + source.size, sizeof(size_t))
    memcpy(keys.units + start, source.units, 8 * units)
    cdef size_t* ends = keys.ends + keys.size
    for i in range(source.size):
        ends[i] = start + source.ends[i]
    keys.size += source.size
    return 0


cdef void free_keys(Keys* keys) noexcept nogil:
    free(keys.units)
    free(keys.ends)


cdef Text get_utf8_text(object string) except *:
    cdef Py_ssize_t length
    if not isinstance(string, str):
        raise TypeError(f"{string!r} is not a string")
    cdef const char* start = PyUnicode_AsUTF8AndSize(string, &length)
    return Text(start, length)


cdef inline str decode_text(Text text):
    return text.start[:text.length].decode("utf-8")


cdef inline uint64_t mix_hash(uint64_t state, uint64_t unit) noexcept nogil:
    return (state ^ state >> 32 ^ unit) * 0x9E3779B97F4A7C15ULL


cdef inline uint32_t hash_key(const uint64_t* key, size_t length) noexcept nogil:
    cdef uint64_t state = (
        key[0] * 0xA0761D6478BD642FULL + key[1] * 0xE7037ED1A0B428DBULL
        + key[2] * 0x8EBC6AF09C88C6E3ULL + key[3] * 0x589965CC75374CC3ULL
    )
    cdef size_t i
    for i in range(<size_t>MIN_KEY_UNITS, length):
        state = mix_hash(state, key[i])
    return mix_hash(state, 0) >> 32


cdef inline bint are_keys_equal(const uint64_t* stored_key, const uint64_t* key, size_t length) noexcept nogil:
    """Every key ends in padding, so keys of different lengths differ within the shorter one."""
    cdef uint64_t difference = 0
    cdef size_t i
    for i in range(<size_t>MIN_KEY_UNITS):
        difference |= stored_key[i] ^ key[i]
    for i in range(<size_t>MIN_KEY_UNITS, length):
        if difference:
            break
        difference = stored_key[i] ^ key[i]
    return not difference


cdef bint is_ascii(Text text) noexcept nogil:
    cdef unsigned char combined_bits = 0
    cdef size_t i
    for i in range(text.length):
        combined_bits |= text.start[i]
    return combined_bits < 0x80


cdef int add_normalized_key(Keys* keys, Text text, bint lowercase) except -1:
    """Add `normalize_word(text, lowercase)`. ASCII text needs no Python object."""
    if not is_ascii(text):
        normalized = normalize_word(decode_text(text), lowercase)
        return add_key(keys, get_utf8_text(normalized), False)
    cdef char* key = begin_key(keys, text.length)
    cdef char* end = write_field(key, text, False)
    cdef size_t i
    if lowercase:
        for i in range(text.length):
            key[i] += 32 * (<unsigned char>(key[i] - c"A") < 26)
    end_key(keys, key, end)
    return 0


@cython.final
cdef class StringTable:
    def __cinit__(self):
        self.resize_slots(INITIAL_SLOT_COUNT)

    def __dealloc__(self):
        free(self.slots)
        free_keys(&self.keys)

    def __len__(self):
        return self.keys.size

    cdef int intern_keys(self, const Keys* keys, size_t first, size_t count, int32_t* ids, bint add) except -1 nogil:
        """Write the IDs of keys[first:first + count] to `ids`. A new key is inserted if `add`, or else gets -1."""
        cdef uint32_t hashes[GROUP_SIZE]
        cdef size_t starts[GROUP_SIZE + 1]
        cdef size_t i, size, length, slot_index
        cdef const uint64_t* key
        cdef Slot* slot
        while count:
            size = min(<size_t>GROUP_SIZE, count)
            starts[0] = get_key_start(keys, first)
            for i in range(size):
                starts[i + 1] = keys.ends[first + i]
                hashes[i] = hash_key(keys.units + starts[i], starts[i + 1] - starts[i])
                prefetch_read(self.slots + (hashes[i] & self.slot_mask))
            if self.keys.size > INITIAL_SLOT_COUNT:
                for i in range(size):
                    key = self.keys.units + self.slots[hashes[i] & self.slot_mask].start
                    prefetch_read(key)
                    prefetch_read(key + MIN_KEY_UNITS - 1)
            for i in range(size):
                key, length, slot_index = keys.units + starts[i], starts[i + 1] - starts[i], hashes[i]
                while True:
                    slot = self.slots + (slot_index & self.slot_mask)
                    if not slot.id_plus_one:
                        ids[i] = self.add(slot, key, length, hashes[i]) if add else -1
                        break
                    if slot.hash == hashes[i] and are_keys_equal(self.keys.units + slot.start, key, length):
                        ids[i] = slot.id_plus_one - 1
                        break
                    slot_index += 1
            first, count, ids = first + size, count - size, ids + size
        return 0

    cdef int32_t add(self, Slot* slot, const uint64_t* key, size_t length, uint32_t hash) except -1 nogil:
        cdef size_t id = self.keys.size, start = get_key_start(&self.keys, id)
        grow_keys(&self.keys, start + length)
        memcpy(self.keys.units + start, key, 8 * length)
        self.keys.ends[id] = start + length
        self.keys.size += 1
        slot[0] = Slot(hash, id + 1, start)
        if 2 * id > self.slot_mask:
            self.resize_slots(2 * (self.slot_mask + 1))
        return id

    cdef int resize_slots(self, size_t count) except -1 nogil:
        cdef size_t mask = count - 1, old_index, i
        cdef Slot* slots = <Slot*>calloc(count, sizeof(Slot))
        if slots == NULL:
            with gil:
                raise MemoryError
        if count * sizeof(Slot) >= MIN_HUGE_PAGE_BYTES:
            use_huge_pages(slots, count * sizeof(Slot))
        cdef size_t old_count = 0 if self.slots == NULL else self.slot_mask + 1
        for old_index in range(old_count):
            if self.slots[old_index].id_plus_one:
                i = self.slots[old_index].hash & mask
                while slots[i].id_plus_one:
                    i = (i + 1) & mask
                slots[i] = self.slots[old_index]
        free(self.slots)
        self.slots, self.slot_mask = slots, mask
        return 0

    cdef Text get_field(self, size_t id, int index) noexcept nogil:
        """Return field `index` of a key. Its start is NULL if the key has fewer fields."""
        cdef const char* start = <char*>(self.keys.units + get_key_start(&self.keys, id))
        cdef const char* end = <char*>memchr(start, PADDING, <char*>(self.keys.units + self.keys.ends[id]) - start)
        cdef const char* stop = <char*>memchr(start, SEPARATOR, end - start)
        for _ in range(index):
            if stop == NULL:
                return Text(NULL, 0)
            start = stop + 1
            stop = <char*>memchr(start, SEPARATOR, end - start)
        return Text(start, (stop if stop else end) - start)

    def get_fields(self, size_t id):
        """Return all fields of a key."""
        if id >= self.keys.size:
            raise IndexError(f"id is {id}, but the table has {self.keys.size} keys")
        strings = []
        cdef Text text = self.get_field(id, 0)
        while text.start:
            strings.append(decode_text(text))
            text = self.get_field(id, len(strings))
        return strings

    def get_strings(self, ids=None):
        """Return the first field of the keys with `ids`, by default of all keys."""
        if ids is None:
            ids = np.arange(len(self))
        cdef const Py_ssize_t[::1] selected_ids = np.ascontiguousarray(ids, np.intp)
        cdef Py_ssize_t i
        strings = []
        for i in range(selected_ids.shape[0]):
            if <size_t>selected_ids[i] >= self.keys.size:
                raise IndexError(f"ids contains {selected_ids[i]}, but the table has {self.keys.size} keys")
            strings.append(decode_text(self.get_field(selected_ids[i], 0)))
        return strings

    def find(self, strings):
        """Return the ID of each string in a table of one-field keys, or -1: int32 with shape (strings,)."""
        cdef Keys keys = Keys(0, NULL, NULL, 0, 0)
        cdef int32_t[::1] ids
        try:
            for string in strings:
                try:
                    add_key(&keys, get_utf8_text(string), False)
                except (TypeError, UnicodeEncodeError):
                    add_key(&keys, Text("\xc0", 1), False)  # invalid UTF-8 matches no key
            ids = np.empty(keys.size + 1, np.int32)
            self.intern_keys(&keys, 0, keys.size, &ids[0], False)
            return np.asarray(ids)[:keys.size]
        finally:
            free_keys(&keys)

    def project(self, int index, bint normalize, bint lowercase, bint default_to_first):
        """Return a table of the distinct values of field `index`, and each key's ID in it (int32).

        With `normalize`, values pass through `normalize_word(value, lowercase)`. With `default_to_first`, field 0
        replaces an empty value.
        """
        cdef StringTable projection = StringTable()
        cdef Keys batch = Keys(0, NULL, NULL, 0, 0)
        cdef int32_t[::1] ids = np.empty(self.keys.size, np.int32)
        cdef size_t id
        cdef Text text
        projection.resize_slots(self.slot_mask + 1)
        try:
            for id in range(self.keys.size):
                text = self.get_field(id, index)
                if text.start == NULL:
                    raise IndexError(f"key {id} has no field {index}")
                if default_to_first and not text.length:
                    text = self.get_field(id, 0)
                if normalize:
                    add_normalized_key(&batch, text, lowercase)
                else:
                    add_key(&batch, text, False)
                if batch.size == BATCH_SIZE or id + 1 == self.keys.size:
                    projection.intern_keys(&batch, 0, batch.size, &ids[id + 1 - batch.size], True)
                    batch.size = 0
                    PyErr_CheckSignals()
        finally:
            free_keys(&batch)
        return projection, np.asarray(ids)
