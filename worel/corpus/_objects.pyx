"""The per-word loops that convert Python objects to tokens, and tokens to `Sentence`s."""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_1BYTE_KIND, PyUnicode_KIND
from libc.stdint cimport int64_t

from worel.corpus import error_messages
from worel.corpus.sentence import Sentence

from worel.corpus._string_table cimport Text, get_utf8_text
from worel.corpus._token_buffer cimport SentenceBuffer, TokenBuffer, add_word, is_missing_lemma
from worel.corpus.token cimport FIRST, Token


cdef int raise_on_error(int error_code, SentenceBuffer sentence_buffer) except -1:
    if error_code:
        raise ValueError(error_messages.describe_tree(error_code, sentence_buffer))
    return 0


cdef create_sentence(list words, list heads, list roles, list tags, list lemmas):
    """Bypass the constructor, whose checks and copies take longer than filling the lists."""
    sentence = object.__new__(Sentence)
    sentence.words, sentence.heads, sentence.roles, sentence.tags, sentence.lemmas = words, heads, roles, tags, lemmas
    return sentence


def add_sentence(TokenBuffer buffer not None, SentenceBuffer sentence_buffer not None, sentence, bint use_lemma):
    """Validate `sentence` and append it to `buffer`. With `use_lemma`, lemmas replace the words that have one."""
    cdef list words = sentence.words, roles = sentence.roles, tags = sentence.tags, lemmas = sentence.lemmas
    cdef Py_ssize_t i, length = len(words)
    cdef int64_t head
    cdef Text word, lemma
    cdef int error_code
    if tags is None:
        tags = [""] * length
    if lemmas is None:
        lemmas = [""] * length
    # Convert before the length check, since `__index__` can run code that resizes the lists.
    cdef list heads = [PyNumber_Index(value) for value in sentence.heads]
    if not length == len(words) == len(heads) == len(roles) == len(tags) == len(lemmas):
        raise ValueError("its words, heads, roles, tags and lemmas differ in length")
    sentence_buffer.clear()
    for i in range(length):
        word, lemma, head = get_utf8_text(words[i]), get_utf8_text(lemmas[i]), heads[i]
        if is_missing_lemma(lemma):
            lemma.length = 0
        elif use_lemma:
            word = lemma
        error_code = add_word(
            sentence_buffer, word, lemma, get_utf8_text(tags[i]), head, get_utf8_text(roles[i]), 0, False
        )
        raise_on_error(error_code, sentence_buffer)
    raise_on_error(buffer.add(sentence_buffer), sentence_buffer)


cdef inline get_field(token, str name):
    """`conllu.Token.get` is slow, and is needed only for the legacy field names."""
    cdef PyObject* value = PyDict_GetItemWithError(token, name) if isinstance(token, dict) else NULL
    return <object>value if value else token.get(name)


cdef inline get_text_field(token, str name):
    value = get_field(token, name)
    return "" if value is None or value == "_" else value


def convert_token_list(tokens):
    """Return the `Sentence` of a `conllu.TokenList`. Missing tags and lemmas are empty strings."""
    words, heads, roles, tags, lemmas = [], [], [], [], []
    for token in tokens:
        word_id = get_field(token, "id")
        if not isinstance(word_id, int):  # a multiword range or an empty node
            continue
        if word_id != len(words) + 1:
            raise ValueError(f"ID {word_id} where {len(words) + 1} was expected; IDs run from 1, with no gaps")
        head = get_field(token, "head")
        if head is None:
            raise ValueError(f"word {word_id} has no HEAD; {error_messages.HOW_TO_PARSE}")
        words.append(get_field(token, "form") or "")
        heads.append(head)
        roles.append(get_field(token, "deprel") or "")
        tags.append(get_text_field(token, "upos") or get_text_field(token, "xpos"))
        lemmas.append(get_text_field(token, "lemma"))
    return create_sentence(words, heads, roles, tags, lemmas)


def decode_sentences(const Token[::1] tokens, list entries not None, list role_labels not None):
    """Yield the `Sentence`s of `tokens`, given the (word, lemma, tag) of each entry and the label of each role."""
    cdef Py_ssize_t i, start = 0, stop, role_id
    while start < tokens.shape[0]:
        stop = start + 1
        while stop < tokens.shape[0] and not tokens[stop].role & FIRST:
            stop += 1
        words, lemmas, tags, heads, roles = [], [], [], [], []
        for i in range(start, stop):
            role_id = tokens[i].role & ~FIRST
            if tokens[i].entry >= len(entries) or role_id >= len(role_labels):
                raise IndexError(
                    f"token {i} has entry {tokens[i].entry} and role {role_id}, "
                    f"but there are {len(entries)} entries and {len(role_labels)} roles"
                )
            word, lemma, tag = entries[tokens[i].entry]
            words.append(word)
            lemmas.append(lemma)
            tags.append(tag)
            heads.append(tokens[i].head)
            roles.append(role_labels[role_id])
        yield create_sentence(words, heads, roles, tags, lemmas)
        start = stop


cpdef object convert_text(text, convert):
    """Return `text` if it is a plain str that has a UTF-8 encoding, and otherwise `convert(text)`."""
    if type(text) is not str:
        return convert(text)
    if PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND:  # Latin-1 has no surrogates
        return text
    try:
        get_utf8_text(text)  # the str caches its encoding for the analyzer
    except UnicodeEncodeError:
        return convert(text)
    return text


def copy_tokens(list tokens not None, convert):
    """Return the result of `convert_text` for each token, in a tuple: the producer of `tokens` may reuse the list."""
    cdef tuple copied = tuple(tokens)
    for token in copied:
        if type(token) is not str or PyUnicode_KIND(token) != PyUnicode_1BYTE_KIND:
            return tuple([convert_text(token, convert) for token in copied])
    return copied
