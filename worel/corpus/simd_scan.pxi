# Scans text in blocks of BLOCK_BYTES, with the 16-byte vectors that every x86-64 and Arm processor has.

cdef extern from *:
    """
    typedef char byte_vector __attribute__((vector_size(16)));

    static inline uint64_t match_byte(char byte, const char* block) {
        uint64_t mask = 0;
        for (int i = 0; i < 64; i += 16) {
            byte_vector bytes;
            memcpy(&bytes, block + i, 16);
            bytes = (byte_vector)(bytes == byte);
    #ifdef __SSE2__
            mask |= (uint64_t)__builtin_ia32_pmovmskb128(bytes) << i;
    #else
            uint64_t halves[2];  /* a multiplication gathers the top bits of eight bytes */
            memcpy(halves, &bytes, 16);
            for (int half = 0; half < 2; half++)
                mask |= (halves[half] & 0x8080808080808080ULL) * 0x0002040810204081ULL >> 56 << (i + 8 * half);
    #endif
        }
        return mask;
    }
    """
    uint64_t match_byte(char byte, const char* block) noexcept nogil  # bit i is set if block[i] == byte
    unsigned int count_trailing_zeros "(unsigned)__builtin_ctzll"(uint64_t mask) noexcept nogil

cdef enum:
    BLOCK_BYTES = 64


cdef inline bint is_ascii_block(const unsigned char* block) noexcept nogil:
    cdef uint64_t bits, combined_bits = 0
    cdef int i
    for i in range(0, 64, 8):
        memcpy(&bits, block + i, 8)
        combined_bits |= bits
    return not combined_bits & 0x8080808080808080ULL


cdef inline bint has_utf8_error(const unsigned char* text, Py_ssize_t length) noexcept nogil:
    """Check table 3-7 of the Unicode standard without branches, so that the loop vectorizes. Reads from text[-3]."""
    cdef unsigned char byte, previous, errors = 0
    cdef Py_ssize_t i
    for i in range(length):
        byte, previous = text[i], text[i - 1]
        errors |= (
            (((previous >= 0xC0) | (text[i - 2] >= 0xE0) | (text[i - 3] >= 0xF0)) ^ (byte & 0xC0 == 0x80))
            | (byte & 0xFE == 0xC0) | (byte > 0xF4)
            | (previous == 0xE0) & (byte < 0xA0) | (previous == 0xED) & (byte > 0x9F)
            | (previous == 0xF0) & (byte < 0x90) | (previous == 0xF4) & (byte > 0x8F)
        )
    return errors


cdef bint are_lines_utf8(const char* lines, size_t length) noexcept nogil:
    """Validate complete lines that are preceded by 3 ASCII bytes. Python's decoder would hold the GIL."""
    cdef const unsigned char* block = <const unsigned char*>lines
    for _ in range(length // BLOCK_BYTES):
        if ((block - 1)[0] >= 0x80 or not is_ascii_block(block)) and has_utf8_error(block, BLOCK_BYTES):
            return False
        block += BLOCK_BYTES
    return not has_utf8_error(block, length % BLOCK_BYTES)
