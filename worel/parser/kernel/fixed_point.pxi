# Vectors of int16. Every instruction set computes the same integers, so trees do not depend on the processor.

from libc.stdint cimport int8_t, int16_t, int32_t

cdef extern from *:
    """
    #if defined(__AVX2__)
    #include <immintrin.h>
    #define SHORT_LANES 16
    #else
    #define SHORT_LANES 8
    #endif
    typedef short shorts __attribute__((vector_size(2 * SHORT_LANES), aligned(2), may_alias));
    #define splat_short(x) ((short)(x) - (shorts){0})
    #define add_shorts(a, b) ((a) + (b))
    #define shift_shorts_right(a, bits) ((a) >> (bits))
    #if defined(__AVX2__)
    #define widen_bytes(p) ((shorts)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i*)(p))))
    #define multiply_q15(a, b) ((shorts)_mm256_mulhrs_epi16((__m256i)(a), (__m256i)(b)))
    #define max_shorts(a, b) ((shorts)_mm256_max_epi16((__m256i)(a), (__m256i)(b)))
    #define min_shorts(a, b) ((shorts)_mm256_min_epi16((__m256i)(a), (__m256i)(b)))
    static inline unsigned get_positive_mask(const short* p) {
        __m256i bytes = _mm256_packs_epi16((__m256i)((const shorts*)p)[0], (__m256i)((const shorts*)p)[1]);
        return _mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_permute4x64_epi64(bytes, 0xD8), _mm256_setzero_si256()));
    }
    #else
    #define MAP_LANES(expression) short r[SHORT_LANES]; \\
        for (int i = 0; i < SHORT_LANES; i++) r[i] = (expression); \\
        return *(shorts*)r;
    static inline shorts widen_bytes(const signed char* p) { MAP_LANES(p[i]) }
    static inline shorts multiply_q15(shorts a, shorts b) { MAP_LANES(((a[i] * b[i] >> 14) + 1) >> 1) }
    static inline shorts max_shorts(shorts a, shorts b) { return (a & (a > b)) | (b & ~(a > b)); }
    static inline shorts min_shorts(shorts a, shorts b) { return (a & (a < b)) | (b & ~(a < b)); }
    static inline unsigned get_positive_mask(const short* p) {
        unsigned mask = 0;
        for (int i = 0; i < 32; i++) mask |= (unsigned)(p[i] > 0) << i;
        return mask;
    }
    #endif
    """
    const int SHORT_LANES
    ctypedef struct shorts:
        pass
    shorts splat_short(int16_t value) noexcept nogil
    shorts add_shorts(shorts a, shorts b) noexcept nogil
    shorts shift_shorts_right(shorts a, int bits) noexcept nogil
    shorts widen_bytes(const int8_t* values) noexcept nogil
    shorts multiply_q15(shorts a, shorts b) noexcept nogil  # a * b / 32768, rounded
    shorts max_shorts(shorts a, shorts b) noexcept nogil
    shorts min_shorts(shorts a, shorts b) noexcept nogil
    unsigned get_positive_mask(const int16_t* values) noexcept nogil  # one bit for each of 32 values
