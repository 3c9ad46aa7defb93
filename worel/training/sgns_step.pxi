# One negative-sampling step for a minibatch: MINIBATCH_SIZE hidden vectors p against one list of output rows c.
# It is gradient ascent on  Σ |weight| · log σ(sign(weight) · p·c).
# Each row is loaded once for the whole minibatch, so the step is compute-bound and not memory-bound.
# All arrays are float32, and `hidden` is (MINIBATCH_SIZE, vec_count) vecs.

cdef enum:
    MINIBATCH_SIZE = 4  # the loops below are unrolled for 4, which keeps the accumulators in AVX2's registers

cdef struct OutputRows:
    Py_ssize_t count
    vec** vectors   # (count,)
    float* rates    # (count,): learning rates
    float* weights  # (count, MINIBATCH_SIZE): > 0 for a positive context, < 0 for a negative sample, 0 if unused

cdef extern from *:
    const float ONE "1.0f"  # Cython would emit a double, which halves the SIMD width


cdef OutputRows allocate_output_rows(list buffers, Py_ssize_t capacity) except *:
    cdef OutputRows rows
    rows.count = 0
    rows.vectors = <vec**>allocate_aligned(buffers, capacity, sizeof(vec*))
    rows.rates = allocate_aligned(buffers, capacity)
    rows.weights = allocate_aligned(buffers, MINIBATCH_SIZE * capacity)
    return rows


cdef check_job_arguments(const int64_t[::1] starts, const double[::1] alphas, const uint8_t[::1] stop):
    if alphas.shape[0] != starts.shape[0]:
        raise ValueError(f"alphas has {alphas.shape[0]} entries, but starts has {starts.shape[0]}")
    if stop.shape[0] != 1:
        raise ValueError(f"stop must have 1 entry, got {stop.shape[0]}")


cdef void compute_scores(const vec* hidden, Py_ssize_t vec_count, const OutputRows* rows, float* scores) noexcept nogil:
    """Write scores[r, b] = hidden[b] · row r. `scores` is (rows.count rounded up to even, MINIBATCH_SIZE)."""
    cdef Py_ssize_t r, i
    cdef vec x0, x1, x2, x3, y0, y1, y2, y3, x, y, p0, p1, p2, p3
    cdef const vec* x_row
    cdef const vec* y_row
    for r in range(0, rows.count, 2):
        x_row, y_row = rows.vectors[r], rows.vectors[min(r + 1, rows.count - 1)]
        x0 = x1 = x2 = x3 = y0 = y1 = y2 = y3 = splat(0)
        for i in range(vec_count):
            x, y = x_row[i], y_row[i]
            p0, p1, p2, p3 = hidden[i], hidden[vec_count + i], hidden[2 * vec_count + i], hidden[3 * vec_count + i]
            keep_in_register(p0); keep_in_register(p1); keep_in_register(p2); keep_in_register(p3)
            x0, x1, x2, x3 = x0 + x * p0, x1 + x * p1, x2 + x * p2, x3 + x * p3
            y0, y1, y2, y3 = y0 + y * p0, y1 + y * p1, y2 + y * p2, y3 + y * p3
        (<quad*>scores)[r] = sum_lanes_x4(x0, x1, x2, x3)
        (<quad*>scores)[r + 1] = sum_lanes_x4(y0, y1, y2, y3)


cdef inline float approximate_exp_negative(float x) noexcept nogil:
    """Return exp(−x) for x ≥ 0, within 1e-5: a Taylor series for exp(−x / 16), squared four times."""
    cdef float t = min(x, <float>16) * <float>(-1 / 16.0)
    cdef float e = ONE + t * (
        ONE + t * (<float>0.5 + t * (<float>(1 / 6.0) + t * (<float>(1 / 24.0) + t * <float>(1 / 120.0))))
    )
    e *= e
    e *= e
    e *= e
    return e * e


cdef inline float approximate_log1p(float x) noexcept nogil:
    """Return log(1 + x) for x in [0, 1], within 2e-5: the series for 2 artanh(x / (2 + x))."""
    cdef float z = x / (<float>2 + x)
    return (z + z) * (ONE + z * z * (<float>(1 / 3.0) + z * z * (<float>(1 / 5.0) + z * z * <float>(1 / 7.0))))


cdef float compute_score_gradients(const OutputRows* rows, float* scores, float* losses) noexcept nogil:
    """Replace each score by the objective's gradient with respect to it, and return the logistic loss.

    `scores` and the scratch array `losses` are (rows.count, MINIBATCH_SIZE), padded to a multiple of LANES.
    """
    cdef Py_ssize_t i, padded_count = (MINIBATCH_SIZE * rows.count + LANES - 1) // LANES * LANES
    cdef float weight, margin, exponential
    cdef const float* weights = rows.weights
    cdef quad total = make_quad(0, 0, 0, 0)
    # The loop has no calls, branches or remainder, so the compiler vectorizes it.
    for i in range(padded_count):
        weight = weights[i]
        margin = scores[i] if weight > <float>0 else -scores[i]
        exponential = approximate_exp_negative(fabsf(margin))
        scores[i] = weight * (exponential if margin > <float>0 else ONE) / (ONE + exponential)
        losses[i] = fabsf(weight) * (approximate_log1p(exponential) + (fabsf(margin) - margin) * <float>0.5)
    for i in range(rows.count):
        total = total + (<quad*>losses)[i]
    return get_lane(total, 0) + get_lane(total, 1) + get_lane(total, 2) + get_lane(total, 3)


cdef inline void prefetch_vec_pair(const vec* pair) noexcept nogil:
    prefetch_write(pair)
    if LANES == FLOATS_PER_CACHE_LINE:
        prefetch_write(pair + 1)


cdef void apply_gradients(
    const vec* hidden, Py_ssize_t vec_count, const OutputRows* rows, const float* score_gradients, float* steps,
    vec* hidden_gradients, vec** prefetch_rows, Py_ssize_t prefetch_count,
) noexcept nogil:
    """Write `hidden_gradients` and update the output rows, two vecs at a time, while `prefetch_rows` load.

    `score_gradients` and the scratch array `steps` are (rows.count, MINIBATCH_SIZE). `hidden_gradients` has the shape
    of `hidden`. `prefetch_rows` needs a capacity of max(prefetch_count, rows.count).
    """
    cdef Py_ssize_t i, r, row_count = rows.count
    cdef vec x0, x1, x2, x3, y0, y1, y2, y3, x, y, s0, s1, s2, s3
    cdef vec** vectors = rows.vectors
    cdef vec* row
    cdef const float* scales
    for r in range(row_count):
        (<quad*>steps)[r] = (<quad*>score_gradients)[r] * rows.rates[r]
    for r in range(prefetch_count, row_count):
        prefetch_rows[r] = <vec*>hidden  # already cached, so the inner loop needs no bounds check
    for i in range(0, vec_count, 2):
        x0 = x1 = x2 = x3 = y0 = y1 = y2 = y3 = splat(0)
        for r in range(row_count):
            x, y, scales = vectors[r][i], vectors[r][i + 1], score_gradients + MINIBATCH_SIZE * r
            prefetch_vec_pair(prefetch_rows[r] + i)  # interleaved, because a burst of prefetches stalls the loop
            s0, s1, s2, s3 = splat(scales[0]), splat(scales[1]), splat(scales[2]), splat(scales[3])
            x0, x1, x2, x3 = x0 + x * s0, x1 + x * s1, x2 + x * s2, x3 + x * s3
            y0, y1, y2, y3 = y0 + y * s0, y1 + y * s1, y2 + y * s2, y3 + y * s3
        row = hidden_gradients
        row[i], row[vec_count + i], row[2 * vec_count + i], row[3 * vec_count + i] = x0, x1, x2, x3
        row = hidden_gradients + 1
        row[i], row[vec_count + i], row[2 * vec_count + i], row[3 * vec_count + i] = y0, y1, y2, y3

        for r in range(row_count, prefetch_count):
            prefetch_vec_pair(prefetch_rows[r] + i)

        x0, x1, x2, x3 = hidden[i], hidden[vec_count + i], hidden[2 * vec_count + i], hidden[3 * vec_count + i]
        y0, y1 = hidden[i + 1], hidden[vec_count + i + 1]
        y2, y3 = hidden[2 * vec_count + i + 1], hidden[3 * vec_count + i + 1]
        for r in range(row_count):
            row, scales = vectors[r] + i, steps + MINIBATCH_SIZE * r
            s0, s1, s2, s3 = splat(scales[0]), splat(scales[1]), splat(scales[2]), splat(scales[3])
            row[0] = row[0] + x0 * s0 + x1 * s1 + x2 * s2 + x3 * s3
            row[1] = row[1] + y0 * s0 + y1 * s1 + y2 * s2 + y3 * s3
