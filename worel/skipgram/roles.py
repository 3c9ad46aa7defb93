"""What a model has learned about grammatical roles."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from worel.corpus.error_messages import HOW_TO_GET_TREES
from worel.pickling import PickledByPublicName
from worel.relations import get_equivalent_labels
from worel.utils.display import escape_unprintable, format_html_table
from worel.validation import check_choice, check_integer
from worel.vectors.composition import SlotComposition, sum_slots
from worel.vectors.geometry import normalize_rows
from worel.vectors.search import select_top_k
from worel.vectors.word_lookup import format_suggestions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class CompositionType(NamedTuple):
    """How a role's weights are shaped and trained.

    Attributes:
        is_matrix: Whether the weights are a matrix, and not a vector.
        rate_exponent: The roles' learning rate is `alpha * vector_size ** rate_exponent`. An update to a scalar or
            to a matrix reaches every dimension at once, so it must be smaller.
    """

    is_matrix: bool
    rate_exponent: float


COMPOSITIONS = {
    "gate": CompositionType(is_matrix=False, rate_exponent=0),
    "scalar": CompositionType(is_matrix=False, rate_exponent=-1),
    "matrix": CompositionType(is_matrix=True, rate_exponent=-0.5),
}
MIN_USUAL_SIDE_FRACTION = 0.8
MAX_DISPLAYED_ROLES = 60
NO_ROLES = f"it has not seen a corpus with dependency trees. Train it again: {HOW_TO_GET_TREES}"


class RoleVectors(PickledByPublicName, Mapping[str, np.ndarray]):
    """Maps each role to its gate: for each dimension, the fraction that a phrase takes from its head.

    With `composition="scalar"` all dimensions of a gate are equal. With `"matrix"`, a role maps to a matrix Λ.
    In each case a phrase is `dependent + Λ (head − dependent)`. An unknown role raises a `KeyError` in every method.

    Attributes:
        names: The roles, in the order of the rows below.
        weights: One gate or matrix per role.
        sides: For each role, the number of arcs whose head comes first, and the number whose head comes last.
    """

    def __init__(self, names: Sequence[str], weights: np.ndarray, sides: np.ndarray, composition: str = "gate") -> None:
        check_choice("composition", composition, COMPOSITIONS)
        self.names, self.weights, self.sides, self.composition = list(names), weights, sides, composition
        self.index = {name: row for row, name in enumerate(self.names)}
        expected_shape = (len(self.index), *weights.shape[-1:] * (2 if self.is_matrix else 1))
        if weights.shape != expected_shape or sides.shape != (len(self.names), 2):
            raise ValueError(f"{len(self.names)} roles do not fit weights {weights.shape} and sides {sides.shape}")

    @classmethod
    def create_empty(cls, vector_size: int, composition: str) -> Self:
        """Return an instance with no roles."""
        check_choice("composition", composition, COMPOSITIONS)
        shape = (0, vector_size, vector_size) if COMPOSITIONS[composition].is_matrix else (0, vector_size)
        return cls([], np.zeros(shape, np.float32), np.zeros((0, 2), np.int64), composition)

    @classmethod
    def deserialize(cls, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """Return the roles that `serialize` describes."""
        weights, sides = np.array(arrays["roles/weights"], np.float32), np.array(arrays["roles/sides"], np.int64)
        return cls([str(name) for name in values["roles"]], weights, sides, values["composition"])

    def serialize(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        """Return the JSON values and the arrays for a saved file."""
        values: dict[str, object] = {"roles": self.names, "composition": self.composition}
        return values, {"roles/weights": self.weights, "roles/sides": self.sides}

    def add_roles(self, direction_counts: Mapping[str, np.ndarray]) -> Self:
        """Return a copy with these arcs counted in `sides`. A new role starts by averaging its two words."""
        new_names = sorted(direction_counts.keys() - self.index.keys())
        new_names.sort(key=lambda name: -direction_counts[name].sum())
        new_weights = self.create_initial_weights(len(new_names))
        sides = np.pad(self.sides, ((0, len(new_names)), (0, 0)))
        roles = type(self)(self.names + new_names, np.concatenate([self.weights, new_weights]), sides, self.composition)
        for name, counts in direction_counts.items():
            sides[roles.index[name]] += counts
        return roles

    def create_initial_weights(self, role_count: int) -> np.ndarray:
        """Return the weights of `role_count` untrained roles."""
        return np.repeat(self._get_identity(np.float32)[None] / 2, role_count, axis=0)

    def with_weights(self, weights: np.ndarray) -> Self:
        """Return a copy with other `weights`."""
        return type(self)(self.names, weights, self.sides, self.composition)

    @property
    def is_matrix(self) -> bool:
        """Whether a role's weights are a matrix, and not a vector."""
        return COMPOSITIONS[self.composition].is_matrix

    def __getitem__(self, role: str) -> np.ndarray:
        return self.weights[self.get_row(role)]

    def __contains__(self, role: object) -> bool:
        return role in self.index

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RoleVectors):
            return False
        return self.names == other.names and np.array_equal(self.weights, other.weights)

    def get_row(self, role: str) -> int:
        """Return the role's row in `weights`."""
        if role in self.index:
            return self.index[role]
        if not self.names:
            raise KeyError(f"the model has no role {role!r}, since {NO_ROLES}")
        equivalents = [name for name in get_equivalent_labels(role) if name in self.index]
        if equivalents:
            hint = f". This corpus calls it {equivalents[0]!r}"
        else:
            hint = format_suggestions(str(role).lower(), self.names)
        hint = hint or escape_unprintable(f". The roles are {', '.join(self.names[:50])}")
        raise KeyError(f"no arc of the corpus has the role {role!r}{hint}")

    def count(self, role: str) -> int:
        """Return the number of arcs in the corpus that have this role."""
        return int(self.sides[self.get_row(role)].sum())

    def head_share(self, role: str) -> float:
        """Return the mean of the gate: 1 if the phrase is all head, and 0 if it is all dependent."""
        return float(self._get_gate(role).sum()) / self.weights.shape[-1]

    def head_last_share(self, role: str) -> float:
        """Return the fraction of this role's arcs whose head follows the dependent."""
        return float(self.sides[self.get_row(role), 1] / max(self.count(role), 1))

    def usual_head(self, role: str) -> int | None:
        """Return 0 if the head usually comes first, 1 if last, and None if neither side has 80% of the arcs."""
        head_first_count, head_last_count = self.sides[self.get_row(role)].tolist()
        if max(head_first_count, head_last_count) < MIN_USUAL_SIDE_FRACTION * max(
            head_first_count + head_last_count, 1
        ):
            return None
        return 1 if head_last_count > head_first_count else 0

    def resolve_head(self, words: Sequence[str | None], role: str, head: int | None) -> int:
        """Return the index of the head among two `words` in their natural order: `head`, or the usual one.

        Raises:
            ValueError: There are not two words, or `head` is None and the role has no usual side.
        """
        if isinstance(words, str) or len(words) != 2:
            raise ValueError(f"a phrase with a role has two words, such as ['police', 'officer'], not {words!r:.80}")
        usual_head = self.usual_head(role)
        if head not in (None, 0, 1):
            raise ValueError(f"head must be 0 (the first word) or 1 (the second), not {head!r}")
        if head is not None:
            return int(head)
        if usual_head is None:
            raise ValueError(
                f"{role!r} has no usual side: its head comes last in {self.head_last_share(role):.0%} of the arcs. "
                f"Pass head=0 if {words[0]!r} is the head, or head=1 if {words[1]!r} is"
            )
        return usual_head

    def similarities(self) -> np.ndarray:
        """Return the cosines between all roles, taken of each one's difference from plain averaging."""
        differences = normalize_rows((self.weights - self._get_identity(np.float32) / 2).reshape(len(self), -1))
        return differences @ differences.T

    def most_similar(self, role: str, topn: int = 10) -> list[tuple[str, float]]:
        """Return the `topn` other roles that are nearest to `role`, with their `similarities`."""
        topn, row = check_integer("topn", topn), self.get_row(role)
        cosines = self.similarities()[row]
        rows = [other for other in select_top_k(cosines, topn + 1) if other != row]
        return [(self.names[other], float(cosines[other])) for other in rows[:topn]]

    def compose(self, head: np.ndarray, dependent: np.ndarray, role: str) -> np.ndarray:
        """Apply equation 4 of Konkol (2017) to two vectors, or to two stacks of vectors of equal shape."""
        head, dependent, size = np.asarray(head), np.asarray(dependent), self.weights.shape[-1]
        if not head.shape[-1:] == dependent.shape[-1:] == (size,):
            raise ValueError(f"expected vectors of size {size}, not {head.shape} and {dependent.shape}")
        return sum_slots(self.get_slot_weights(role), [head, dependent])

    def get_slot_weights(self, role: str, strength: float = 1) -> np.ndarray:
        """Return the weights of the head and of the dependent, for `sum_slots`.

        A `strength` below 1 interpolates between the gate and plain averaging.
        """
        identity = self._get_identity(np.float32) if self.is_matrix else 1
        head_weights = strength * self[role].T + (1 - strength) / 2 * identity
        return np.array([head_weights, identity - head_weights], np.float32)

    def create_composition(self, strength: float = 1) -> SlotComposition:
        """Return `get_slot_weights` for all roles."""
        return SlotComposition(np.array([self.get_slot_weights(role, strength) for role in self]), has_tanh=False)

    def plot(self, names: Sequence[str] | int = 12, *, ax: "Axes | None" = None) -> "Figure":
        """Plot the gates of these roles, or of this many of the most frequent, as in Figure 1 of Konkol (2017)."""
        from worel.plots import plot_gates

        selected = self._select_roles(names)
        if isinstance(names, int | np.integer):
            selected.sort(key=self.head_share, reverse=True)
        return plot_gates(selected, [self._get_gate(role) for role in selected], ax)

    def plot_similarities(self, names: Sequence[str] | int = 20, *, ax: "Axes | None" = None) -> "Figure":
        """Plot a heat map of `similarities`, for these roles or for this many of the most frequent."""
        from worel.plots import plot_cosines

        selected = self._select_roles(names)
        rows = np.array([self.get_row(role) for role in selected], int)
        cosines = self.similarities()[np.ix_(rows, rows)]
        return plot_cosines(selected, cosines, ax, clustered=isinstance(names, int | np.integer))

    def describe(self) -> list[dict[str, object]]:
        """Return each role's name, `count`, `head_share` and `head_last_share`."""
        return [
            {
                "role": role,
                "count": self.count(role),
                "head_share": self.head_share(role),
                "head_last_share": self.head_last_share(role),
            }
            for role in self
        ]

    def _select_roles(self, names: Sequence[str] | int) -> list[str]:
        if not len(self):
            raise ValueError(f"there are no roles to plot, since {NO_ROLES}")
        if isinstance(names, int | np.integer):
            return self._select_most_frequent(int(names))
        return [names] if isinstance(names, str) else list(names)

    def _select_most_frequent(self, role_count: int) -> list[str]:
        return [self.names[row] for row in select_top_k(self.sides.sum(axis=1), role_count)]

    def _get_gate(self, role: str) -> np.ndarray:
        return np.diagonal(self[role]) if self.is_matrix else self[role]

    def _get_identity(self, dtype: type[np.floating]) -> np.ndarray:
        """Return the weights that leave a vector unchanged."""
        size = self.weights.shape[-1]
        return np.eye(size, dtype=dtype) if self.is_matrix else np.ones(size, dtype)

    def __repr__(self) -> str:
        return f"RoleVectors<{len(self)} roles, composition={self.composition!r}>"

    def _repr_html_(self) -> str:
        rows = [
            (role, f"{self.count(role):,}", f"{self.head_share(role):.2f}", f"{self.head_last_share(role):.0%}")
            for role in self._select_most_frequent(MAX_DISPLAYED_ROLES)
        ]
        caption = repr(self)
        if len(self) > MAX_DISPLAYED_ROLES:
            caption += f", the {MAX_DISPLAYED_ROLES} most frequent"
        return format_html_table(("role", "arcs", "head share", "head comes last"), rows, caption)
