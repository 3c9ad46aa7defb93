"""A NumPy reference implementation of the skip-gram kernel, which draws the same random numbers."""

from dataclasses import dataclass

import numpy as np

MINIBATCH_SIZE = 4
MAX_NEGATIVE_WEIGHT = 8
MAX_STEP_NORM = 2


class SplitMix64:
    def __init__(self, state):
        self.state = state

    def draw_bits(self):
        self.state = z = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def draw_integer(self, limit):
        return (self.draw_bits() >> 32) * limit >> 32

    def draw_bernoulli(self, probability):
        return probability >= 1 or self.draw_bits() >> 33 < probability * 2**31


@dataclass
class Example:
    head: int
    dependent: int
    role: int | None
    contexts: list  # (row, weight) pairs


def sample_examples(
    tree,
    rng,
    *,
    keep_probabilities,
    get_context_row,
    dependency_weight,
    window,
    shrink_windows,
    includes_single_words,
    phrase_probability,
):
    """Yield the examples of `tree`: (row, head, role) per token, with None for an unknown word or a root's head."""
    rows, heads, roles = zip(*tree, strict=True)
    retained = [i for i, row in enumerate(rows) if row is not None and rng.draw_bernoulli(keep_probabilities[row])]

    def sample_window(head, dependent):
        size = 1 + rng.draw_integer(window) if shrink_windows and window else window
        center = retained.index(head)
        tokens = retained[max(center - size, 0) : center + size + 1]
        return [(rows[i], 1) for i in tokens if i not in (head, dependent)]

    for token in retained:
        dependents = [i for i, head in enumerate(heads) if head == token]
        context_rows = [get_context_row(tree, dependent, dependent, False) for dependent in dependents]
        if heads[token] is not None:
            context_rows.insert(0, get_context_row(tree, token, heads[token], True))
        dependency_contexts = [
            (row, dependency_weight)
            for row in context_rows
            if row is not None and rng.draw_bernoulli(keep_probabilities[row])
        ]
        if includes_single_words or heads[token] not in retained:
            contexts = sample_window(token, token) + dependency_contexts
            if contexts:
                yield Example(rows[token], rows[token], None, contexts)
        for dependent in dependents:
            if dependent in retained and phrase_probability and rng.draw_bernoulli(phrase_probability):
                contexts = sample_window(token, dependent)
                if contexts:
                    yield Example(rows[token], rows[dependent], roles[dependent], contexts)


def compose_phrase(example, inputs, roles):
    head, dependent = inputs[example.head], inputs[example.dependent]
    if example.role is None:
        return head
    weights = roles[example.role]
    return dependent + (weights @ (head - dependent) if weights.ndim == 2 else weights * (head - dependent))


def get_output_rows(example, negative_rows, scales_negatives):
    """Return the rows and their weights: positive for contexts, and negative for negative samples."""
    total_weight = sum(weight for _, weight in example.contexts)
    negative_weight = min(total_weight, MAX_NEGATIVE_WEIGHT) if scales_negatives else 1
    rows, weights = zip(*example.contexts, *((row, -negative_weight) for row in negative_rows), strict=True)
    return np.array(rows), np.array(weights)


def compute_loss(minibatch, negative_rows, scales_negatives, inputs, contexts, roles):
    """Return the negative of the paper's equation 2."""
    loss = 0
    for example in minibatch:
        rows, weights = get_output_rows(example, negative_rows, scales_negatives)
        scores = contexts[rows] @ compose_phrase(example, inputs, roles)
        loss += np.abs(weights) @ np.logaddexp(0, -np.sign(weights) * scores)
    return loss


def compute_gradients(minibatch, negative_rows, scales_negatives, inputs, contexts, roles, input_rates=None):
    """Return the gradient of the negative loss for each table. With `input_rates`, steps are clipped."""
    input_gradients, context_gradients, role_gradients = map(np.zeros_like, (inputs, contexts, roles))
    for example in minibatch:
        rows, weights = get_output_rows(example, negative_rows, scales_negatives)
        hidden = compose_phrase(example, inputs, roles)
        score_gradients = weights / (1 + np.exp(np.sign(weights) * (contexts[rows] @ hidden)))
        np.add.at(context_gradients, rows, np.outer(score_gradients, hidden))
        gradient = score_gradients @ contexts[rows]
        if input_rates is not None:
            step_norm = input_rates[[example.head, example.dependent]].max() * np.linalg.norm(gradient)
            gradient /= max(step_norm / MAX_STEP_NORM, 1)
        if example.role is None:
            input_gradients[example.head] += gradient
            continue
        role, difference = roles[example.role], inputs[example.head] - inputs[example.dependent]
        head_gradient = role.T @ gradient if role.ndim == 2 else role * gradient
        role_gradients[example.role] += np.outer(gradient, difference) if role.ndim == 2 else gradient * difference
        input_gradients[example.head] += head_gradient
        input_gradients[example.dependent] += gradient - head_gradient
    return [input_gradients, context_gradients, role_gradients]


def train(examples, draw_negative_rows, scales_negatives, tables, rates, composition):
    """Update the (inputs, contexts, roles) `tables` in place, one minibatch at a time, and return the loss."""
    loss = 0
    for start in range(0, len(examples), MINIBATCH_SIZE):
        minibatch, negative_rows = examples[start : start + MINIBATCH_SIZE], draw_negative_rows()
        loss += compute_loss(minibatch, negative_rows, scales_negatives, *tables)
        gradients = compute_gradients(minibatch, negative_rows, scales_negatives, *tables, rates[0])
        if composition == "scalar":
            gradients[2] = gradients[2].sum(axis=1, keepdims=True)
        for table, gradient, rate in zip(tables, gradients, rates, strict=True):
            table += rate * gradient
        if composition != "matrix":
            tables[2].clip(0, 1, out=tables[2])
    return loss
