# SIMD arithmetic on padded, 64-byte-aligned rows. A `vec` holds LANES floats, the register width of the build's
# instruction set, and a `quad` holds four. Both are declared to Cython as float, so the arithmetic operators apply.
# The including module must import `allocate_aligned_zeros` from `worel.simd.memory`.

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define LANES 16
    #elif defined(__AVX2__)
    #define LANES 8
    #else
    #define LANES 4
    #endif
    typedef float vec __attribute__((vector_size(4 * LANES), may_alias));
    typedef float quad __attribute__((vector_size(16), may_alias));
    #define splat(x) ((x) - (vec){0})
    #define make_quad(a, b, c, d) ((quad){a, b, c, d})
    #define get_lane(v, i) ((v)[i])
    #define mask_to_ones(mask) ((quad)((mask) & 0x3F800000))
    typedef int lane_bits __attribute__((vector_size(4 * LANES)));
    #define blend(mask, a, b) ((vec)(((mask) & (lane_bits)(a)) | (~(mask) & (lane_bits)(b))))
    #if defined(__AVX2__)
    #define keep_in_register(v) __asm__("" : "+v"(v))
    #else
    #define keep_in_register(v)
    #endif
    #define prefetch_write(address) __builtin_prefetch(address, 1, 2)
    """
    const int LANES
    ctypedef float vec
    ctypedef float quad
    vec splat(float x) noexcept nogil
    quad make_quad(float a, float b, float c, float d) noexcept nogil
    float get_lane(quad v, int i) noexcept nogil
    quad mask_to_ones(bint mask) noexcept nogil  # 1.0 in each lane where a comparison of quads is true, else 0.0
    vec blend(bint mask, vec a, vec b) noexcept nogil  # `a` in each lane where a comparison is true, else `b`
    void keep_in_register(vec v) noexcept nogil  # prevents GCC from reloading `v` for each use
    void prefetch_write(const void* address) noexcept nogil  # also takes exclusive ownership of the cache line

cdef enum:
    CACHE_LINE_BYTES = 64
    FLOATS_PER_CACHE_LINE = 16


def get_padded_size(int size):
    """Return `size` rounded up to an even number of vecs and a whole number of cache lines."""
    cdef int multiple = max(2 * LANES, <int>FLOATS_PER_CACHE_LINE)
    return (size + multiple - 1) // multiple * multiple


cdef inline quad reduce_to_quad(vec v) noexcept nogil:
    cdef quad* quads = <quad*>&v
    cdef quad total = quads[0]
    cdef int i
    for i in range(1, LANES // 4):
        total = total + quads[i]
    return total


cdef inline float sum_lanes(vec v) noexcept nogil:
    cdef quad q = reduce_to_quad(v)
    return get_lane(q, 0) + get_lane(q, 1) + get_lane(q, 2) + get_lane(q, 3)


cdef inline quad add_interleaved(quad a, quad b) noexcept nogil:
    """Return (a0 + a2, b0 + b2, a1 + a3, b1 + b3)."""
    return (
        make_quad(get_lane(a, 0), get_lane(b, 0), get_lane(a, 1), get_lane(b, 1))
        + make_quad(get_lane(a, 2), get_lane(b, 2), get_lane(a, 3), get_lane(b, 3))
    )


cdef inline quad sum_lanes_x4(vec a, vec b, vec c, vec d) noexcept nogil:
    """Return the horizontal sums of four vecs, at about the cost of one."""
    cdef quad ab = add_interleaved(reduce_to_quad(a), reduce_to_quad(b))
    cdef quad cd = add_interleaved(reduce_to_quad(c), reduce_to_quad(d))
    return (
        make_quad(get_lane(ab, 0), get_lane(ab, 1), get_lane(cd, 0), get_lane(cd, 1))
        + make_quad(get_lane(ab, 2), get_lane(ab, 3), get_lane(cd, 2), get_lane(cd, 3))
    )


cdef inline void add_scaled(vec* target, const vec* source, float scale, Py_ssize_t vec_count) noexcept nogil:
    """target += scale * source"""
    cdef Py_ssize_t i
    for i in range(vec_count):
        target[i] = target[i] + source[i] * splat(scale)


cdef inline float dot(const vec* a, const vec* b, Py_ssize_t vec_count) noexcept nogil:
    """Return the dot product of two rows. `vec_count` must be even."""
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t i
    for i in range(0, vec_count, 2):
        even = even + a[i] * b[i]
        odd = odd + a[i + 1] * b[i + 1]
    return sum_lanes(even + odd)


cdef inline vec clip(vec values, float minimum, float maximum) noexcept nogil:
    """Clip each lane to [minimum, maximum]."""
    values = blend(values < splat(minimum), splat(minimum), values)
    return blend(values > splat(maximum), splat(maximum), values)


cdef vec* get_table_pointer(float[:, ::1] table, Py_ssize_t row_count, Py_ssize_t width) except? NULL:
    """Return the data of `table`, or NULL if it has no rows.

    Raises ValueError unless it is float32 (row_count, width), padded by `get_padded_size` and 64-byte aligned.
    """
    if width == 0 or width != get_padded_size(width):
        raise ValueError(f"table width must be a positive multiple of {get_padded_size(1)}, got {width}")
    if table.shape[0] != row_count or table.shape[1] != width:
        raise ValueError(f"table has shape ({table.shape[0]}, {table.shape[1]}), expected ({row_count}, {width})")
    if row_count == 0:
        return NULL
    cdef size_t misalignment = <size_t>&table[0, 0] % CACHE_LINE_BYTES
    if misalignment:
        raise ValueError(f"table must be aligned to {CACHE_LINE_BYTES} bytes, but is offset by {misalignment}")
    return <vec*>&table[0, 0]


cdef float* allocate_aligned(list buffers, Py_ssize_t count, size_t item_size=sizeof(float)) except NULL:
    """Return `count` zeroed items that start on a cache line. The memory is owned by `buffers`."""
    cdef float[::1] buffer = allocate_aligned_zeros((count * item_size // sizeof(float) + 1,))
    buffers.append(buffer)
    return &buffer[0]
