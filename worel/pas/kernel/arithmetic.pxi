# Row operations of the forward and backward passes. Each array is one padded row, and `vec_count` is even.

cdef inline void copy_row(vec* target, const vec* source, Py_ssize_t vec_count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(0, vec_count, 2):
        target[i], target[i + 1] = source[i], source[i + 1]


cdef inline void scale_and_add(
    vec* result, const vec* addend, const vec* a, float scale, Py_ssize_t vec_count
) noexcept nogil:
    """result = addend + a * scale"""
    cdef Py_ssize_t i
    for i in range(0, vec_count, 2):
        result[i], result[i + 1] = addend[i] + a[i] * splat(scale), addend[i + 1] + a[i + 1] * splat(scale)


cdef inline void multiply_and_add(
    vec* result, const vec* addend, const vec* a, const vec* b, Py_ssize_t vec_count
) noexcept nogil:
    """result = addend + a * b, elementwise"""
    cdef Py_ssize_t i
    for i in range(0, vec_count, 2):
        result[i], result[i + 1] = addend[i] + a[i] * b[i], addend[i + 1] + a[i + 1] * b[i + 1]


cdef inline vec approximate_tanh(vec x) noexcept nogil:
    """Return tanh(x) within 1e-4: Lambert's continued fraction, truncated to seven terms. It reaches 1 at 4.97."""
    x = clip(x, -4.97, 4.97)
    cdef vec x2 = x * x
    return (
        x * (splat(135135) + x2 * (splat(17325) + x2 * (splat(378) + x2)))
        / (splat(135135) + x2 * (splat(62370) + x2 * (splat(3150) + x2 * splat(28))))
    )


cdef inline void apply_tanh(vec* values, Py_ssize_t vec_count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(0, vec_count, 2):
        values[i], values[i + 1] = approximate_tanh(values[i]), approximate_tanh(values[i + 1])


cdef inline void backpropagate_tanh(vec* gradients, const vec* outputs, Py_ssize_t vec_count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(vec_count):
        gradients[i] = gradients[i] * (splat(1) - outputs[i] * outputs[i])


cdef inline void constrain_weights(float* weights, float radius, Py_ssize_t size) noexcept nogil:
    """Shift `weights` so that their mean is within radius / 3 of 1, then clip each to [1 - radius, 1 + radius].

    Without the shift they would all decay to the lower bound, and subject and object weights would be equal.
    """
    cdef Py_ssize_t i
    cdef vec total = splat(0)
    for i in range((size + LANES - 1) // LANES):  # the row's padding is zero
        total = total + (<vec*>weights)[i]
    cdef float excess = sum_lanes(total) / size - 1
    excess -= max(min(excess, radius / 3), -radius / 3)
    for i in range(size):
        weights[i] = max(min(weights[i] - excess, 1 + radius), 1 - radius)
