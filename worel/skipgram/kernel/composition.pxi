# The composition functions: equation 4 and its two alternatives. Each is  p = dependent + Λ (head − dependent),
# where the role's Λ is diagonal (GATE), a multiple of the identity (SCALAR) or a full matrix (MATRIX).

cdef enum Composition:
    GATE
    SCALAR
    MATRIX

cdef struct Phrase:
    vec* role  # (width,), or (vector_size, width) for MATRIX. NULL for a single word, which is `head`
    vec* head
    vec* dependent
    float head_rate
    float dependent_rate


cdef Composition parse_composition(str name) except *:
    compositions = {"gate": GATE, "scalar": SCALAR, "matrix": MATRIX}
    if name not in compositions:
        raise ValueError(f"composition must be one of {', '.join(compositions)}, got {name!r}")
    return compositions[name]


cdef inline bint has_bounded_weights(Composition composition) noexcept nogil:
    """Return whether the role weights are constrained to [0, 1]."""
    return composition == GATE or composition == SCALAR


cdef inline void compose_phrase(
    Composition composition, Phrase phrase, Py_ssize_t vector_size, Py_ssize_t vec_count, vec* difference, vec* hidden
) noexcept nogil:
    """Write p to `hidden`, and head − dependent to `difference` for `update_composition`. Both are (vec_count,)."""
    cdef Py_ssize_t i
    cdef vec dependent, delta
    if phrase.role == NULL:
        for i in range(vec_count):
            hidden[i] = phrase.head[i]
    elif composition == MATRIX:  # Λ is stored transposed: row i multiplies dimension i of the difference
        for i in range(vec_count):
            difference[i], hidden[i] = phrase.head[i] - phrase.dependent[i], phrase.dependent[i]
        for i in range(vector_size):
            add_scaled(hidden, phrase.role + i * vec_count, (<float*>difference)[i], vec_count)
    else:
        for i in range(vec_count):
            dependent = phrase.dependent[i]
            delta = phrase.head[i] - dependent
            difference[i], hidden[i] = delta, dependent + phrase.role[i] * delta


cdef inline void update_composition(
    Composition composition, Phrase phrase, Py_ssize_t vector_size, Py_ssize_t vec_count, const vec* difference,
    const vec* gradient, float role_rate,
) noexcept nogil:
    """Backpropagate `gradient`, that of p, and update the role, the head (by Λᵀ g) and the dependent (by g − Λᵀ g)."""
    cdef Py_ssize_t i
    cdef float head_gradient
    cdef vec g, gate, role_step
    if phrase.role == NULL:
        add_scaled(phrase.head, gradient, phrase.head_rate, vec_count)
    elif composition == MATRIX:
        for i in range(vector_size):
            head_gradient = dot(phrase.role + i * vec_count, gradient, vec_count)
            add_scaled(phrase.role + i * vec_count, gradient, role_rate * (<float*>difference)[i], vec_count)
            (<float*>phrase.head)[i] += phrase.head_rate * head_gradient
            (<float*>phrase.dependent)[i] += phrase.dependent_rate * ((<float*>gradient)[i] - head_gradient)
    else:
        role_step = splat(role_rate * dot(gradient, difference, vec_count) if composition == SCALAR else <float>0)
        for i in range(vec_count):
            g, gate = gradient[i], phrase.role[i]
            if composition != SCALAR:
                role_step = splat(role_rate) * g * difference[i]
            phrase.role[i] = clip(gate + role_step, 0, 1) if has_bounded_weights(composition) else gate + role_step
            phrase.head[i] = phrase.head[i] + splat(phrase.head_rate) * (gate * g)
            phrase.dependent[i] = phrase.dependent[i] + splat(phrase.dependent_rate) * (g - gate * g)
