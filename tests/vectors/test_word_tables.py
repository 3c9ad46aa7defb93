"""`WordTables` maintains `wv.vectors + withheld = input vectors + output vectors + offset` through every change."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from worel.vectors.keyed_vectors import create_keyed_vectors
from worel.vectors.warm_start import InputTransform
from worel.vectors.word_tables import WordTables, get_learning_rate_factors

KEYS, COUNTS, LOCKS = ["a", "b", "c", "d"], [10, 40, 20, 30], [1, 0, 0.25, 3]
SHAPE = (4, 3)


def generate_table(seed):
    return np.random.default_rng(seed).normal(size=SHAPE).astype(np.float32)


@pytest.fixture
def wv():
    wv = create_keyed_vectors(list(KEYS), generate_table(0))
    wv.expandos["count"] = np.array(COUNTS)
    return wv


@pytest.fixture(params=[True, False], ids=["wv-includes-output", "wv-excludes-output"])
def tables(request, wv):
    arrays = {"syn1neg": generate_table(1), "offset": generate_table(2), "tag": np.arange(1, 5, dtype=np.uint8)}
    return WordTables.from_arrays(wv, arrays, wv_includes_output=request.param, input_transform=None)


def compute_expected_vectors(tables, input_vectors):
    vectors = input_vectors + tables.offset
    return vectors + tables.output_vectors if tables.wv_includes_output else vectors


def commit_training(tables, wv, seed):
    """Commit `generate_table(seed)` as the input vectors, with other output vectors."""
    inputs, outputs = generate_table(seed), generate_table(seed + 1)
    return tables.commit_training(wv, inputs, outputs, workers=1)


# The invariant


def test_untrained_input_vectors_equal_wv(wv):
    tables = WordTables.create(wv, wv_includes_output=True)
    np.testing.assert_array_equal(tables.get_input_vectors(wv), wv.vectors)
    assert not np.shares_memory(tables.get_input_vectors(wv), wv.vectors)


def test_input_vectors_satisfy_invariant(tables, wv):
    input_vectors = tables.get_input_vectors(wv)
    np.testing.assert_allclose(compute_expected_vectors(tables, input_vectors), wv.vectors, atol=1e-6)
    np.testing.assert_array_equal(tables.get_input_vectors(wv, [2, 0]), input_vectors[[2, 0]])


def test_padded_input_vectors_have_zero_padding(tables, wv):
    expected = np.pad(tables.get_input_vectors(wv), [(0, 0), (0, 13)])
    np.testing.assert_array_equal(tables.make_padded_input_vectors(wv, 16, workers=1), expected)


def test_commit_training_updates_wv_in_place(tables, wv):
    vectors = wv.vectors
    wv.fill_norms()
    committed = commit_training(tables, wv, seed=10)
    assert wv.vectors is vectors
    np.testing.assert_array_equal(committed.output_vectors, generate_table(11))
    np.testing.assert_allclose(vectors, compute_expected_vectors(committed, generate_table(10)), atol=1e-5)
    np.testing.assert_allclose(wv.get_normed_vectors(), vectors / np.linalg.norm(vectors, axis=1)[:, None], atol=1e-6)


def test_locks_scale_wv_update_but_not_input_vectors(tables, wv):
    initial_vectors, unlocked_wv = wv.vectors.copy(), deepcopy(wv)
    commit_training(tables, unlocked_wv, seed=10)
    wv.vectors_lockf = np.float32(LOCKS)
    committed = commit_training(tables, wv, seed=10)
    expected_update = (unlocked_wv.vectors - initial_vectors) * [[1], [0], [0.25], [1]]
    np.testing.assert_allclose(wv.vectors - initial_vectors, expected_update, atol=1e-5)
    np.testing.assert_array_equal(wv.vectors[1], initial_vectors[1])
    np.testing.assert_allclose(committed.get_input_vectors(wv), generate_table(10), atol=1e-5)


def test_kernel_sees_only_zero_locks_and_locks_above_one(wv):
    wv.vectors_lockf = np.float32(LOCKS)
    assert get_learning_rate_factors(wv).tolist() == [1, 0, 1, 3]


@pytest.mark.parametrize("locks", [[1], LOCKS])
def test_raw_vectors_exclude_postprocessing_and_locks(tables, wv, locks):
    wv.vectors_lockf = np.float32(locks)
    for seed in (10, 20):
        tables = commit_training(tables, wv, seed).commit_postprocessing(wv, generate_table(seed + 5), workers=1)
    expected = generate_table(20) + (generate_table(21) if tables.wv_includes_output else 0)
    np.testing.assert_allclose(tables.get_raw_vectors(wv, slice(None)), expected, atol=1e-5)


def test_postprocessing_skips_supplied_rows(tables, wv):
    is_supplied = np.array([True, False, False, True])
    expected = np.where(is_supplied[:, None], wv.vectors, generate_table(10))
    tables.with_attributes(is_supplied=is_supplied).commit_postprocessing(wv, generate_table(10), workers=1)
    np.testing.assert_allclose(wv.vectors, expected, atol=1e-6)


def test_input_transform_replaces_output_term(tables, wv):
    tables = replace(tables, input_transform=InputTransform(4.0, np.float32([1, 2, 3])))
    committed = commit_training(tables, wv, seed=10)
    np.testing.assert_allclose(wv.vectors, (generate_table(10) - [1, 2, 3]) / 4 + tables.offset, atol=1e-5)
    np.testing.assert_allclose(committed.get_input_vectors(wv), generate_table(10), atol=1e-5)


def test_only_edits_after_commit_are_detected(tables, wv):
    committed = commit_training(tables, wv, seed=10)
    wv.vectors[1, 2] = np.nextafter(wv.vectors[1, 2], np.float32(np.inf))
    wv.vectors[3] = wv.vectors[3, ::-1].copy()
    assert committed.find_edited_rows(wv).tolist() == [False, True, False, True]


def test_postprocessing_changes_wv_but_not_input_vectors(tables, wv):
    wv.vectors_lockf = np.float32(LOCKS)
    input_vectors = tables.get_input_vectors(wv)
    expected = wv.vectors + (generate_table(10) - wv.vectors) * [[1], [0], [0.25], [1]]
    committed = tables.commit_postprocessing(wv, generate_table(10), workers=1)
    np.testing.assert_allclose(wv.vectors, expected, atol=1e-6)
    np.testing.assert_allclose(committed.get_input_vectors(wv), input_vectors, atol=1e-5)


def test_commits_do_not_modify_previous_tables(tables, wv):
    expected = deepcopy(tables.to_arrays())
    wv.vectors_lockf = np.float32(LOCKS)
    commit_training(tables, wv, seed=10)
    tables.commit_postprocessing(wv, generate_table(20), workers=1)
    np.testing.assert_equal(tables.to_arrays(), expected)


def test_commit_copies_read_only_vectors(tables, wv):
    read_only_vectors = wv.vectors
    read_only_vectors.flags.writeable = False
    committed = commit_training(tables, wv, seed=10)
    np.testing.assert_array_equal(read_only_vectors, generate_table(0))
    np.testing.assert_allclose(committed.get_input_vectors(wv), generate_table(10), atol=1e-5)


# Alignment


def test_alignment_with_unchanged_vocabulary_shares_arrays(tables, wv):
    aligned, row_mapping = tables.align_to_vocabulary(wv)
    assert row_mapping is None
    assert aligned.output_vectors is tables.output_vectors


@pytest.mark.parametrize("name", ["syn1neg", "offset", "tag"])
def test_alignment_moves_drops_and_adds_rows(tables, name):
    aligned, row_mapping = tables.align_to_vocabulary(create_keyed_vectors(["c", "new", "a"], generate_table(3)[:3]))
    table = tables.to_arrays()[name]
    assert row_mapping.tolist() == [2, -1, 0, -1]
    assert aligned.keys == ["c", "new", "a"]
    np.testing.assert_array_equal(aligned.to_arrays()[name], np.array([table[2], 0 * table[0], table[0]]), strict=True)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [(None, [20, 0, 10]), ([3, 2, 1], [20, 0, 10]), ([5, 9, 1], [5, 9, 1])],
    ids=["missing", "from-word2vec-format", "real"],
)
def test_alignment_restores_counts_unless_wv_has_real_ones(tables, counts, expected):
    wv = create_keyed_vectors(["c", "new", "a"], generate_table(3)[:3])
    if counts is not None:
        wv.expandos["count"] = np.array(counts)
    aligned, _ = tables.align_to_vocabulary(wv)
    assert wv.expandos["count"].tolist() == expected
    assert aligned.counts.tolist() == expected


@pytest.mark.parametrize(("is_reassigned", "expected"), [(False, [0, 3, 0.25, 1]), (True, LOCKS)])
def test_locks_follow_sorted_words_unless_reassigned(tables, wv, is_reassigned, expected):
    wv.vectors_lockf = np.float32(LOCKS)
    tables, _ = tables.align_to_vocabulary(wv)
    wv.sort_by_descending_frequency()
    if is_reassigned:
        wv.vectors_lockf = np.float32(LOCKS)
    tables.align_to_vocabulary(wv)
    assert wv.vectors_lockf.tolist() == expected


# Validation


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        pytest.param({"syn1neg": generate_table(0)[:3]}, "3 rows for 4 words", id="missing-row"),
        pytest.param({"syn1neg": np.zeros(SHAPE)}, "float64", id="float64"),
        pytest.param({"syn1neg": np.zeros(4, np.float32)}, r"shape \(4,\)", id="one-dimensional"),
    ],
)
def test_from_arrays_rejects_inconsistent_table(wv, arrays, message):
    with pytest.raises(ValueError, match=message):
        WordTables.from_arrays(wv, arrays, wv_includes_output=True, input_transform=None)


def test_check_shapes_names_table_and_sizes(tables):
    with pytest.raises(ValueError, match=r"syn1neg .*\(4, 3\).*\(4, 5\)"):
        tables.check_shapes(5)
