"""Finds the best answer to each analogy in one block of the vocabulary."""

from libc.stdint cimport int64_t

cdef enum:
    CHUNK_SIZE = 64  # candidates that are rejected together, with SIMD instructions


def update_predictions(
    const float[:, ::1] positive_terms,
    const float[:, ::1] negative_terms,
    const int64_t[::1] candidate_rows,
    const int64_t[:, ::1] query_indices,
    const int64_t[::1] query_rows,
    const int64_t[::1] active_questions,
    float[::1] best_scores,
    int64_t[::1] predictions,
):
    """Update `best_scores` and `predictions` wherever a candidate of this block scores higher.

    For the question (a, b, c), candidate i scores `positive_terms[b, i] + positive_terms[c, i] - negative_terms[a, i]`.
    The question's own three words are not candidates.

    Args:
        positive_terms, negative_terms: float32 (query_word_count, candidate_count).
        candidate_rows: int64 (candidate_count,). The vocabulary row of each candidate.
        query_indices: int64 (question_count, 3). The indices of a, b and c among the query words.
        query_rows: int64 (query_word_count,). The vocabulary row of each query word.
        active_questions: int64. The indices of the questions to update.
        best_scores: float32 (question_count,), modified in place.
        predictions: int64 (question_count,), modified in place. The row of each question's best candidate.
    """
    cdef Py_ssize_t active_index, question, chunk, start, stop, i
    cdef Py_ssize_t candidate_count = candidate_rows.shape[0]
    cdef const float* a
    cdef const float* b
    cdef const float* c
    cdef const int64_t* query
    cdef int64_t row
    cdef float score
    with nogil:
        for active_index in range(active_questions.shape[0]):
            question = active_questions[active_index]
            query = &query_indices[question, 0]
            a = &negative_terms[query[0], 0]
            b = &positive_terms[query[1], 0]
            c = &positive_terms[query[2], 0]
            for chunk in range((candidate_count + CHUNK_SIZE - 1) // CHUNK_SIZE):
                start = chunk * CHUNK_SIZE
                stop = min(start + CHUNK_SIZE, candidate_count)
                if stop - start == CHUNK_SIZE:
                    if not has_score_above(a + start, b + start, c + start, best_scores[question]):
                        continue
                for i in range(start, stop):
                    score = b[i] + c[i] - a[i]
                    if score > best_scores[question]:
                        row = candidate_rows[i]
                        if row != query_rows[query[0]] and row != query_rows[query[1]] and row != query_rows[query[2]]:
                            best_scores[question] = score
                            predictions[question] = row


cdef inline bint has_score_above(const float* a, const float* b, const float* c, float threshold) noexcept nogil:
    # A branch-free count, which the compiler vectorizes.
    cdef int i, count = 0
    for i in range(CHUNK_SIZE):
        count += b[i] + c[i] - a[i] > threshold
    return count
