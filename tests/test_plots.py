"""Plots, and the tables that a notebook shows."""

import io
from itertools import combinations, pairwise, product
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from tests.helpers.support import run_script
from worel import DependencySkipGram, PasModel, RoleVectors, Sentence, WoRel, plots

SPECIAL_LABELS = ["$x^2$", r"$\frac{$", "<b>&amp;", "中文", "مرحبا", "a\nb\0", "w" * 500]
RENDERED_LABELS = [*SPECIAL_LABELS[:5], r"a\nb\x00", "w" * 27 + "…"]
# "ate" has a short incoming arc, and a taller outgoing one.
RELATIVE_CLAUSE = Sentence(
    ["dogs", "that", "ate", "the", "very", "old", "cake", "sleep"],
    [8, 3, 1, 7, 6, 7, 3, 0],
    ["nsubj", "nsubj", "acl:relcl", "det", "advmod", "amod", "obj", "root"],
)
NON_PROJECTIVE = Sentence(list("abcdef"), [3, 4, 0, 3, 1, 0], ["compound:prt"] * 6)


def get_texts(labels):
    return [label.get_text() for label in labels]


@pytest.fixture
def special_roles():
    weights = np.random.default_rng(0).random((len(SPECIAL_LABELS), 6), np.float32)
    return RoleVectors(SPECIAL_LABELS, weights, np.ones((len(SPECIAL_LABELS), 2), np.int64))


def test_gate_plot_shows_each_gate_and_its_mean(trained_model):
    roles = trained_model.roles
    ax = roles.plot(["obj", "det"]).axes[0]
    [image] = ax.images
    np.testing.assert_array_equal(image.get_array(), [roles["obj"], roles["det"]])
    assert image.to_rgba(0.0) == (0, 0, 0, 1)
    assert image.to_rgba(1.0) == (1, 1, 1, 1)
    assert get_texts(ax.get_yticklabels()) == [f"{role} ({roles[role].mean():.2f})" for role in ("obj", "det")]


def test_gate_plot_sorts_most_frequent_roles_by_mean(trained_model):
    roles = trained_model.roles
    names = [text.split()[0] for text in get_texts(roles.plot(3).axes[0].get_yticklabels())]
    assert sorted(map(roles.count, names)) == sorted(map(roles.count, roles))[-3:]
    assert names == sorted(names, key=roles.head_share, reverse=True)


def test_gate_plot_shows_diagonal_of_matrix():
    roles = RoleVectors(["obj"], np.array([[[0.2, 9], [9, 0.7]]]), np.ones((1, 2), int), "matrix")
    np.testing.assert_array_equal(roles.plot().axes[0].images[0].get_array(), [[0.2, 0.7]])


def test_figure_has_png_repr(trained_model):
    assert trained_model.plot_loss()._repr_png_().startswith(b"\x89PNG")


def test_similarity_plot_clusters_roles():
    role_names = ["a1", "b1", "a2", "b2"]
    weights = np.array([[1, 0.5, 0.5], [0.5, 1, 0.5], [1, 0.5, 0.6], [0.5, 1, 0.4]])
    roles = RoleVectors(role_names, weights, np.ones((4, 2), int))
    ax = roles.plot_similarities().axes[0]
    labels = get_texts(ax.get_yticklabels())
    assert "".join(label[0] for label in labels) in ("aabb", "bbaa")
    assert get_texts(ax.get_xticklabels()) == labels
    rows = [role_names.index(label) for label in labels]
    np.testing.assert_allclose(ax.images[0].get_array(), roles.similarities()[np.ix_(rows, rows)])


def test_tree_plot_shows_words_roles_and_weights(trained_model, sentences):
    sentence = sentences[0]
    ax, weights = trained_model.plot_tree(sentence).axes[0], trained_model.word_shares(sentence)
    heights = -np.array([bar.get_height() for bar in ax.patches])
    np.testing.assert_allclose(heights / heights.sum(), weights, atol=1e-6)
    texts = get_texts(ax.texts)
    assert texts[0::3] == list(sentence.roles)
    assert texts[1::3] == list(sentence)
    assert texts[2::3] == [f"{weight:.0%}" for weight in weights]


def test_tree_plot_connects_heads_to_dependents(trained_model):
    ax = trained_model.plot_tree(RELATIVE_CLAUSE).axes[0]
    centers = np.array([bar.get_center()[0] for bar in ax.patches])
    *arcs, _arrowheads = ax.lines
    starts = [np.abs(centers - arc.get_xdata()[0]).argmin() for arc in arcs]
    ends = [np.abs(centers - arc.get_xdata()[-1]).argmin() for arc in arcs]
    assert starts == [7, 2, 0, 6, 5, 6, 2, 7]
    assert ends == list(range(8))


def test_tree_plot_stacks_overlapping_arcs():
    ax = plots.plot_tree(list("abcde"), [2, 0, 4, 2, 3], ["dep"] * 5, np.ones(5), None).axes[0]
    levels = [max(arc.get_ydata()) / plots.ARC_LEVEL_HEIGHT for arc in ax.lines[:-1]]
    assert levels == pytest.approx([1, 4, 1, 2, 3])


@pytest.mark.parametrize("sentence", [RELATIVE_CLAUSE, NON_PROJECTIVE], ids=["relative", "non-projective"])
def test_tree_plot_labels_overlap_nothing(sentence):
    weights = np.linspace(0, 1, len(sentence))
    figure = plots.plot_tree(sentence.words, sentence.heads, sentence.roles, weights, None)
    figure.draw_without_rendering()
    ax = figure.axes[0]
    labels = [text.get_window_extent() for text in ax.texts]
    shapes = [bar.get_window_extent() for bar in ax.patches]
    for arc in ax.lines[:-1]:
        points = ax.transData.transform(arc.get_xydata())
        shapes += [Bbox(np.sort(segment, axis=0)) for segment in pairwise(points)]
    assert not any(label.overlaps(shape) for label, shape in product(labels, shapes))
    assert not any(first.overlaps(second) for first, second in combinations(labels, 2))


def test_loss_plot_draws_in_given_axes(trained_model):
    figure = Figure()
    ax = figure.subfigures(2)[0].add_subplot()
    assert trained_model.plot_loss(ax=ax) is figure
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), list(enumerate(trained_model.epoch_losses, 1)))


@pytest.mark.filterwarnings("ignore:Glyph .* missing", "ignore:Matplotlib currently does not support")
@pytest.mark.parametrize("method", ["plot", "plot_similarities", "plot_tree"])
def test_labels_are_literal_text_inside_figure(trained_model, special_roles, method):
    if method == "plot_tree":
        figure = trained_model.plot_tree(Sentence(SPECIAL_LABELS, [2, 0, 5, 2, 0, 3, 5], ["obj"] * 7))
    else:
        figure = getattr(special_roles, method)()
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    texts = [node.text for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]
    assert set(RENDERED_LABELS) <= {text.split(" (")[0] for text in texts}
    figure.draw_without_rendering()
    assert figure.bbox_inches.padded(0.01).count_contains(figure.get_tightbbox().corners()) == 4


@pytest.mark.parametrize(
    ("plot", "error_type", "message"),
    [
        (lambda model: WoRel().roles.plot(), ValueError, "no roles"),
        (lambda model: WoRel().plot_loss(), ValueError, "no loss"),
        (lambda model: model.roles.plot(["dobj"]), KeyError, "'obj'"),
        (lambda model: model.roles.plot_similarities([]), ValueError, "from 1 to 100 roles"),
        (lambda model: model.plot_tree(Sentence(["a"] * 151, range(151), ["obj"] * 151)), ValueError, "1 to 150 words"),
        (lambda model: model.plot_tree(Sentence([], [], [])), ValueError, "1 to 150 words"),
        (lambda model: model.plot_tree("plain text"), ValueError, "has no parser"),
        (lambda model: model.plot_tree(Sentence(["a", "b"], [0, 7], ["root", "dep"])), ValueError, "(?i)head"),
    ],
)
def test_invalid_plot_argument_is_rejected(trained_model, plot, error_type, message):
    with pytest.raises(error_type, match=message):
        plot(trained_model)


def test_only_plots_require_matplotlib():
    script = """
        import sys
        sys.modules["matplotlib"] = None
        import worel
        roles = worel.WoRel().roles
        try:
            roles.plot()
        except ModuleNotFoundError as error:
            print(error)
    """
    assert "plots need matplotlib: pip install 'worel[plot]'" in run_script(script)


def test_roles_html_escapes_names(special_roles):
    table = special_roles._repr_html_()
    assert "<td>&lt;b&gt;&amp;amp;</td>" in table
    assert "mathjax_ignore" in table


def test_roles_html_shows_count_and_mean(trained_model):
    roles = trained_model.roles
    assert f"<td>obj</td><td>3,000</td><td>{roles['obj'].mean():.2f}</td>" in roles._repr_html_()


def test_model_html_shows_vocabulary_size(trained_model):
    assert f"<td>words</td><td>{len(trained_model.wv)}</td>" in trained_model._repr_html_()


@pytest.mark.parametrize("model_class", [WoRel, PasModel, DependencySkipGram])
def test_untrained_model_html_names_class(model_class):
    assert f"<th>{model_class.__name__}</th>" in model_class()._repr_html_()
