# The hinge loss of Hashimoto et al. (2014), for a minibatch in the layout of `sgns_step.pxi`.

cdef inline bint has_nonzero_gradient(const float* column, Py_ssize_t row_count) noexcept nogil:
    """Return whether one column of the (row_count, MINIBATCH_SIZE) score gradients has a nonzero entry."""
    cdef Py_ssize_t r
    cdef bint is_nonzero = False
    for r in range(row_count):
        is_nonzero |= column[MINIBATCH_SIZE * r] != 0
    return is_nonzero


cdef float compute_hinge_gradients(
    const OutputRows* rows, Py_ssize_t negative, float* scores, float* gradients
) noexcept nogil:
    """As `compute_score_gradients`, for the mean of max(0, 1 − target score + negative score) over negative samples.

    The last `negative` rows are the negative samples. `gradients` is scratch, with the shape of `scores`.
    """
    cdef Py_ssize_t target, sample, i, negative_offset = MINIBATCH_SIZE * (rows.count - negative)
    cdef float loss = 0, sample_weight = <float>1 / negative, violation, gradient, target_gradient
    memset(gradients, 0, MINIBATCH_SIZE * rows.count * sizeof(float))
    for target in range(negative_offset):
        if rows.weights[target]:
            target_gradient = 0
            for sample in range(negative):
                i = negative_offset + MINIBATCH_SIZE * sample + target % MINIBATCH_SIZE
                violation = 1 - scores[target] + scores[i]
                gradient = sample_weight * (violation > 0)  # branchless
                loss += gradient * violation
                target_gradient += gradient
                gradients[i] -= gradient
            gradients[target] = target_gradient
    for i in range(MINIBATCH_SIZE * rows.count):
        scores[i] = gradients[i]
    return loss
