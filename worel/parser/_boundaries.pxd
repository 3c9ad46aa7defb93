from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t

from worel.parser._words cimport Word

cdef enum:
    WEIGHT_BITS = 18
    WEIGHT_SCALE = 40  # a stored weight is log-odds times this
    FEATURE_COUNT = 20
    MAX_CHUNK_RUNS = 256
    RUN_PADDING = 3

# Consecutive letters, consecutive digits, or one symbol. Tokens start and end only between runs.
cdef struct Run:
    const char* start
    uint64_t hash
    uint32_t kind  # a symbol's character, or else a RunKind
    uint32_t length
    uint8_t first_class

# The text between two spaces, or MAX_CHUNK_RUNS runs of it.
cdef struct Chunk:
    Run padded_runs[MAX_CHUNK_RUNS + 2 * RUN_PADDING]
    Run* runs
    int run_count
    int address_start, address_end  # the runs of a URL or an email address
    int next_class                  # of the first character after the following spaces

# The input of one yes-or-no decision. Its score is `prior` plus the weights at `indexes`.
cdef struct Example:
    int32_t indexes[FEATURE_COUNT]
    float prior

cdef enum SpacingMode:
    SPACES_KNOWN
    SPACES_UNKNOWN

cdef const char* read_chunk(const char* start, const char* end, Chunk* chunk) noexcept nogil
cdef void describe_token_boundary(const Chunk* chunk, int index, bint follows_boundary, Example* example) noexcept nogil
cdef void describe_sentence_boundary(
    const Word* words, int count, int start, int index, int spacing, Example* example
) noexcept nogil
cdef void describe_unpunctuated_boundary(const Word* words, int count, int index, Example* example) noexcept nogil
cdef bint is_sentence_candidate(const Word* words, int index) noexcept nogil


cdef inline float score_example(const int8_t* weights, const Example* example) noexcept nogil:
    """With NULL `weights`, only the language-independent rules decide."""
    cdef int index, total = 0
    if weights != NULL:
        for index in range(FEATURE_COUNT):
            total += weights[example.indexes[index]]
    return example.prior + total / <float>WEIGHT_SCALE
