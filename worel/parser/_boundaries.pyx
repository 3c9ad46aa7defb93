"""Token and sentence boundaries: language-independent rules, and the features of a linear model that corrects them."""

# `wraparound(True)` does not affect pointers. It only silences the warning about their negative indexes.
cimport cython
from libc.string cimport memset

from worel.parser._words cimport (
    DIGIT,
    LOWER,
    MARK,
    SPACE,
    SYMBOL,
    UPPER,
    fold_character,
    get_character_class,
    get_suffix,
    mix_hash,
    read_character,
)

cdef enum RunKind:  # below the first printable character; letter and digit runs add their length, up to 4
    EDGE = 0
    DIGITS = 0
    LOWER_LETTERS = 4
    CAPITALIZED_LETTERS = 8
    UPPER_LETTERS = 12

cdef float RULE_MARGIN = 2  # the log-odds of a rule's decision

WEIGHT_COUNT = 1 << WEIGHT_BITS
WEIGHT_UNIT = 1.0 / <int>WEIGHT_SCALE


cdef const char* read_chunk(const char* start, const char* end, Chunk* chunk) noexcept nogil:
    """Split the text from `start`, which is not a space, into runs, and return the end of the last."""
    cdef Run* runs = chunk.padded_runs + RUN_PADDING
    cdef Run* run = runs - 1
    cdef const char* cursor = start
    cdef const char* following
    cdef uint32_t character
    cdef int character_class, count = 0
    cdef bint continues_run, is_joined = False
    memset(chunk.padded_runs, 0, RUN_PADDING * sizeof(Run))
    while cursor < end:
        following = cursor
        character = read_character(&following)
        character_class = get_character_class(character)
        if character_class == SPACE:
            break
        if character_class == MARK or 0x1F3FB <= character <= 0x1F3FF:  # or an emoji's skin tone
            continues_run = count > 0
        elif character_class >= LOWER:
            continues_run = run.first_class >= LOWER
        else:
            continues_run = character_class == run.first_class and (character_class == DIGIT or is_joined)
        is_joined = character == 0x200D
        character = c"0" if character_class == DIGIT else fold_character(character)
        if not continues_run:
            if count == MAX_CHUNK_RUNS:
                break
            count += 1
            run += 1
            run[0] = Run(cursor, 0, character, 0, character_class)
        run.hash = mix_hash(run.hash, character)
        run.length += 1
        if run.first_class == DIGIT:
            run.kind = DIGITS + min(run.length, 4U)
        elif run.first_class == UPPER:
            run.kind = (UPPER_LETTERS if character_class == UPPER else CAPITALIZED_LETTERS) + min(run.length, 4U)
        elif run.first_class != SYMBOL:
            run.kind = LOWER_LETTERS + min(run.length, 4U)
        cursor = following
    memset(runs + count, 0, RUN_PADDING * sizeof(Run))
    runs[count].start = cursor
    chunk.runs, chunk.run_count = runs, count
    find_address(chunk)
    chunk.next_class = SPACE
    following = cursor
    while following < end and chunk.next_class == SPACE:
        chunk.next_class = get_character_class(read_character(&following))
    return cursor


cdef inline bint is_alphanumeric(const Run* run) noexcept nogil:
    return run.first_class >= DIGIT


cdef inline bint is_letters(const Run* run) noexcept nogil:
    return run.first_class >= LOWER


cdef void find_address(Chunk* chunk) noexcept nogil:
    cdef const Run* runs = chunk.runs
    cdef uint64_t www_hash = mix_hash(mix_hash(mix_hash(0, c"w"), c"w"), c"w")
    cdef int index, start, end = chunk.run_count
    chunk.address_start = chunk.address_end = 0
    for index in range(1, chunk.run_count - 1):
        if not is_alphanumeric(runs + index - 1):
            continue
        if (
            runs[index].kind == c":" and runs[index + 1].kind == c"/" and runs[index + 2].kind == c"/"
            or runs[index].kind == c"." and runs[index - 1].hash == www_hash
            or runs[index].kind == c"@" and is_alphanumeric(runs + index + 1)
        ):
            start = index - 1
            if runs[index].kind == c"@":
                while is_alphanumeric(runs + start - 1) or runs[start - 1].kind in (c".", c"_", c"-", c"+"):
                    start -= 1
            while not is_alphanumeric(runs + end - 1) and runs[end - 1].kind != c"/":
                end -= 1
            chunk.address_start, chunk.address_end = start, end
            return


@cython.wraparound(True)
cdef inline bint is_inner_symbol(const Run* run) noexcept nogil:
    """Whether a symbol joins the runs on both of its sides into one token."""
    if not (is_alphanumeric(run - 1) and is_alphanumeric(run + 1)):
        return False
    if run[-1].first_class == DIGIT and run[1].first_class == DIGIT and run.kind in (c".", c",", c":"):
        return True
    if run.kind == c".":
        return run[-1].length == 1 and run[1].length == 1 or run[1].first_class == LOWER
    return run.kind in (c"'", c"_", 0xB7)


@cython.wraparound(True)
cdef bint is_token_boundary_by_rule(const Chunk* chunk, int index) noexcept nogil:
    cdef const Run* run = chunk.runs + index
    if chunk.address_start < index < chunk.address_end:
        return False
    if is_alphanumeric(run - 1) and is_alphanumeric(run) or is_inner_symbol(run) or is_inner_symbol(run - 1):
        return False
    if run.kind == run[-1].kind:
        return run.kind not in (c".", c"-", c"!", c"?", c"*", c"=", c"_", c"~", c"#", c"+")
    if run.kind == c"." and run[1].kind != c"." and is_letters(run - 1) and run[-1].length == 1:  # "J." or "e.g."
        return not (run[-1].first_class == UPPER or run[-2].kind == c".")
    return True


cdef inline void add_feature(Example* example, int number, uint64_t first, uint64_t second) noexcept nogil:
    """`number` is unique among all features, and its remainder is the position in the example."""
    cdef uint64_t hash = mix_hash(first + number * 0xE7037ED1A0B428DBULL, second * 0xA0761D6478BD642FULL)
    example.indexes[number % FEATURE_COUNT] = hash & ((1 << WEIGHT_BITS) - 1)


cdef inline uint64_t get_coarse_kind(const Run* run) noexcept nogil:
    return min(run.first_class, <int>LOWER) if is_alphanumeric(run) else run.kind


@cython.wraparound(True)
cdef void describe_token_boundary(
    const Chunk* chunk, int index, bint follows_boundary, Example* example
) noexcept nogil:
    """Describe the position before run `index`, where 0 < index < chunk.run_count.

    `follows_boundary` is whether a token starts at the previous run. It keeps both sides of a hyphen consistent.
    """
    cdef const Run* run = chunk.runs + index
    cdef bint rule = is_token_boundary_by_rule(chunk, index)
    cdef uint64_t is_address = chunk.address_start < index < chunk.address_end
    cdef uint64_t pair = mix_hash(run[-1].kind << 1, <uint64_t>run.kind << 32)
    cdef uint64_t coarse_kinds = get_coarse_kind(run - 1) << 32 | get_coarse_kind(run) << 2
    cdef uint64_t coarse = mix_hash(coarse_kinds, is_address << 1 | follows_boundary)
    cdef uint64_t coarse_left = mix_hash(coarse, get_coarse_kind(run - 2))
    cdef uint64_t coarse_right = mix_hash(coarse, get_coarse_kind(run + 1))
    cdef uint64_t left = mix_hash(run[-1].hash, get_coarse_kind(run))
    cdef uint64_t right = mix_hash(run.hash, get_coarse_kind(run - 1))
    cdef uint64_t outer_kinds = <uint64_t>run[-2].kind << 32 | run[1].kind
    cdef uint64_t distant_kinds = get_coarse_kind(run - 3) << 32 | get_coarse_kind(run + 2)
    example.prior = RULE_MARGIN if rule else -RULE_MARGIN
    add_feature(example, 0, coarse, rule)
    add_feature(example, 1, pair, 0)
    add_feature(example, 2, coarse_left, 0)
    add_feature(example, 3, coarse_right, 0)
    add_feature(example, 4, coarse_left, coarse_right)
    add_feature(example, 5, pair, outer_kinds)
    add_feature(example, 6, mix_hash(coarse_left, coarse_right), distant_kinds)
    add_feature(example, 7, left, 0)
    add_feature(example, 8, right, 0)
    add_feature(example, 9, left, right)
    add_feature(example, 10, left, coarse_right)
    add_feature(example, 11, coarse, run[-2].hash)
    add_feature(example, 12, coarse, run[1].hash)
    add_feature(example, 13, mix_hash(left, run[1].hash), run.hash)
    add_feature(example, 14, mix_hash(right, run[-2].hash), run[-1].hash)
    add_feature(example, 15, mix_hash(left, run[-3].hash), run[-2].hash)
    add_feature(example, 16, mix_hash(pair, outer_kinds), chunk.next_class)
    add_feature(example, 17, mix_hash(left, coarse_right), chunk.next_class)
    add_feature(example, 18, left, run[-1].kind)
    add_feature(example, 19, is_address, rule)


cdef inline uint32_t get_last_character(const Word* word) noexcept nogil:
    cdef const char* cursor = word.form.start + word.form.length - 1
    if not word.form.length:
        return 0
    while cursor[0] & 0xC0 == 0x80:
        cursor -= 1
    return fold_character(read_character(&cursor))


cdef inline bint is_terminator(const Word* word) noexcept nogil:
    # Also the ellipsis, and the marks of Armenian, Arabic, Urdu, Devanagari, Ethiopic and CJK text.
    return word.features.is_punctuation and get_last_character(word) in (
        c".", c"!", c"?", 0x2026, 0x589, 0x61F, 0x6D4, 0x964, 0x965, 0x1362, 0x3002, 0xFF01, 0xFF1F
    )


cdef inline bint is_closer(const Word* word) noexcept nogil:
    return word.features.is_punctuation and get_last_character(word) in (c'"', c"'", c")", c"]", 0xAB, 0xBB)


cdef bint is_sentence_candidate(const Word* words, int index) noexcept nogil:
    """Whether a punctuated sentence can start at word `index`, which is above 0."""
    if not words[index].token_words or get_suffix(&words[index - 1].features, 2) == c",":
        return False
    if get_suffix(&words[index].features, 2) in (c",", c".", c";", c":", c")"):
        return False
    if words[index - 1].features.is_punctuation or words[index].features.first_class != LOWER:
        return True
    return get_suffix(&words[index - 1].features, 1) == c"."


cdef inline const Word* get_word(const Word* words, int count, int index, const Word* padding) noexcept nogil:
    return words + index if 0 <= index < count else padding


cdef void describe_sentence_boundary(
    const Word* words, int count, int start, int index, int spacing, Example* example
) noexcept nogil:
    """Describe the position before word `index` in a sentence that begins at `start`, where start < index < count."""
    cdef Word padding
    memset(&padding, 0, sizeof(Word))
    cdef const Word* last = words + index - 1
    cdef const Word* first = words + index
    cdef const Word* second_last = words + index - 2 if index - 2 >= start else &padding
    cdef const Word* second = get_word(words, count, index + 1, &padding)
    cdef uint64_t spaces = 8
    cdef bint is_lowercase_text = words[start].features.first_class == LOWER
    cdef bint rule = is_terminator(last) or is_closer(last) and is_terminator(second_last)
    if spacing == SPACES_KNOWN:
        spaces = second_last.has_space_after | last.has_space_after << 1 | first.has_space_after << 2
        rule = rule and last.has_space_after
    else:
        rule = rule and not is_closer(first)
    rule = rule and not is_terminator(first) and (is_lowercase_text or first.features.first_class != LOWER)
    cdef uint64_t shapes = <uint64_t>last.features.shape << 32 | first.features.shape
    cdef uint64_t outer_shapes = <uint64_t>second_last.features.shape << 32 | second.features.shape
    cdef uint64_t first_word = first.features.hash + first.features.casing
    cdef uint64_t last_word = last.features.hash + last.features.casing
    cdef uint64_t classes = last.features.first_class << 4 | first.features.first_class
    cdef int length = index - start
    cdef uint64_t length_bucket = length if length < 6 else min(5 + length // 6, 10)
    example.prior = RULE_MARGIN if rule else -RULE_MARGIN
    add_feature(example, 20, rule, spaces)
    add_feature(example, 21, shapes, spaces)
    add_feature(example, 22, last_word, 0)
    add_feature(example, 23, first_word, 0)
    add_feature(example, 24, last_word, first.features.first_class << 1 | is_lowercase_text)
    add_feature(example, 25, first_word, last.features.first_class)
    add_feature(example, 26, last_word, first_word)
    add_feature(example, 27, last_word, second_last.features.hash)
    add_feature(example, 28, first_word, second.features.hash)
    add_feature(example, 29, shapes, second_last.features.shape)
    add_feature(example, 30, shapes, second.features.shape)
    add_feature(example, 31, mix_hash(shapes, spaces), outer_shapes)
    add_feature(example, 32, classes, length_bucket)
    add_feature(example, 33, mix_hash(classes, length_bucket), words[start].features.hash)
    add_feature(example, 34, classes, second.features.hash)
    add_feature(example, 35, classes, second_last.features.hash)
    add_feature(example, 36, mix_hash(last_word, spaces), first.features.first_class)
    add_feature(example, 37, mix_hash(classes, rule), words[start].features.shape)
    add_feature(example, 38, first_word, second.features.shape)
    add_feature(example, 39, classes << 1 | is_lowercase_text, rule)


cdef void describe_unpunctuated_boundary(const Word* words, int count, int index, Example* example) noexcept nogil:
    """Describe the position before word `index` without using case, for sequences that have to be split somewhere."""
    cdef Word padding
    memset(&padding, 0, sizeof(Word))
    cdef const Word* word
    cdef const Word* following
    cdef int offset
    example.prior = 0
    if words[index].features.is_punctuation:
        example.prior = -2 * RULE_MARGIN
    elif words[index - 1].features.is_punctuation:
        example.prior = 2 * RULE_MARGIN
    for offset in range(5):
        word = get_word(words, count, index + offset - 2, &padding)
        following = get_word(words, count, index + offset - 1, &padding)
        add_feature(example, 40 + offset, word.features.hash, 0)
        add_feature(example, 45 + offset, get_suffix(&word.features, 2), 0)
        add_feature(example, 50 + offset, word.features.hash, following.features.hash)
        add_feature(example, 55 + offset, word.features.hash, get_suffix(&following.features, 1))
