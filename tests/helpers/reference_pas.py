"""A NumPy reference implementation of the PAS kernel, which draws the same negative samples."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tests.helpers.reference_sgns import MINIBATCH_SIZE
from worel.pas.kernel._batch_builder import FIRST_PREDICTION_WEIGHT

EPSILON = 1e-6


class Batch(NamedTuple):
    """An item of `PasBatchBuilder.build_batches`."""

    leaf_rows: list
    first_sum_node: int
    sums: list
    groups: list


class Minibatch(NamedTuple):
    nodes: list  # one per prediction
    output_rows: list  # the targets, then the negative samples
    target_predictions: list  # for each target, the index of its prediction in `nodes`


class ReferenceWorker:
    """Takes the keyword arguments of the kernel's `Worker`, and trains float64 copies of the tables."""

    def __init__(self, **arguments):
        size = arguments["vector_size"]
        self.negative_samplers, self.negative = arguments["negative_samplers"], arguments["negative"]
        self.loss, self.negative_weight = arguments["loss"], arguments["negative_weight"]
        self.weight_range, self.input_rates = arguments["weight_range"], arguments["input_rates"]
        self.inputs = arguments["inputs"][:, :size].astype(float)
        self.outputs = arguments["outputs"][:, :size].astype(float)
        self.weights, self.weight_accumulators = np.split(arguments["weights"][:, :size].astype(float), 2)
        self.input_accumulators = arguments["input_accumulators"].astype(float)
        self.output_accumulators = arguments["output_accumulators"].astype(float)

    def get_coefficient(self, weight_row, scale):
        return scale if weight_row < 0 else self.weights[weight_row]

    def run_forward(self, batch):
        """Return the value of each node, by node id."""
        values = {node: self.inputs[row].copy() for node, row in enumerate(batch.leaf_rows)}
        for node, (terms, has_tanh) in enumerate(batch.sums, batch.first_sum_node):
            total = sum(self.get_coefficient(weight_row, scale) * values[source] for source, weight_row, scale in terms)
            values[node] = np.tanh(total) if has_tanh else total
        return values

    def make_minibatches(self, batch, random_state):
        """Return the minibatches of `batch`, and the new random state."""
        minibatches = []
        for group, (sampler, outcome_rows) in zip(batch.groups, self.negative_samplers, strict=True):
            for start in range(0, len(group), MINIBATCH_SIZE):
                predictions = group[start : start + MINIBATCH_SIZE]
                outcomes, random_state = sampler.draw_many(random_state, self.negative)
                minibatch = Minibatch(
                    [batch.first_sum_node + sum_index for sum_index, _ in predictions],
                    [row for _, targets in predictions for row in targets] + outcome_rows[outcomes].tolist(),
                    [index for index, (_, targets) in enumerate(predictions) for _ in targets],
                )
                minibatches.append(minibatch)
        return minibatches, random_state

    def compute_score_gradients(self, scores, target_predictions):
        """Return the loss, and the gradient of its negative with respect to the (rows, predictions) `scores`."""
        gradients, loss = np.zeros_like(scores), 0
        target_count = len(target_predictions)
        for row, column in enumerate(target_predictions):
            target_score, negative_scores = scores[row, column], scores[target_count:, column]
            if self.loss == "hinge":
                violations = np.maximum(0, 1 - target_score + negative_scores)
                loss += violations.mean()
                gradients[row, column] = (violations > 0).mean()
                gradients[target_count:, column] -= (violations > 0) / self.negative
            else:
                loss += np.logaddexp(0, -target_score) + self.negative_weight * np.logaddexp(0, negative_scores).mean()
                gradients[row, column] = expit(-target_score)
                gradients[target_count:, column] -= self.negative_weight * expit(negative_scores) / self.negative
        return loss, gradients

    def compute_gradients(self, batch, minibatches, alpha):
        """Return the loss, and the gradients of the leaves, weights and output rows. Output rows are also updated."""
        values, total_loss = self.run_forward(batch), 0
        node_gradients = {node: np.zeros_like(value) for node, value in values.items()}
        weight_gradients, output_gradients = np.zeros_like(self.weights), np.zeros_like(self.outputs)
        for nodes, rows, target_predictions in minibatches:
            hidden = np.array([values[node] for node in nodes])
            loss, score_gradients = self.compute_score_gradients(self.outputs[rows] @ hidden.T, target_predictions)
            total_loss += loss
            node_gradients.update(zip(nodes, score_gradients.T @ self.outputs[rows], strict=True))
            for row, gradients in zip(rows, score_gradients, strict=True):
                output_gradients[row] += gradients @ hidden
                self.output_accumulators[row] += gradients**2 @ (hidden**2).mean(axis=1)
                self.outputs[row] += alpha * (gradients @ hidden) / np.sqrt(self.output_accumulators[row] + EPSILON)
        for node, (terms, has_tanh) in reversed(list(enumerate(batch.sums, batch.first_sum_node))):
            gradient = node_gradients[node] * (1 - values[node] ** 2 if has_tanh else 1)
            for source, weight_row, scale in terms:
                node_gradients[source] += gradient * self.get_coefficient(weight_row, scale)
                if weight_row >= 0:
                    weight_gradients[weight_row] += gradient * values[source]
        leaf_gradients = [node_gradients[node] for node in range(len(batch.leaf_rows))]
        return total_loss, leaf_gradients, weight_gradients, output_gradients

    def train(self, batches, alpha, random_state):
        """Update the tables, and return the loss."""
        total_loss, radius = 0, self.weight_range
        for batch in batches:
            minibatches, random_state = self.make_minibatches(batch, random_state)
            loss, leaf_gradients, weight_gradients, _ = self.compute_gradients(batch, minibatches, alpha)
            total_loss += loss
            for row, gradient in zip(batch.leaf_rows, leaf_gradients, strict=True):
                self.input_accumulators[row] += (gradient**2).mean()
                rate = alpha * self.input_rates[row] / np.sqrt(self.input_accumulators[row] + EPSILON)
                self.inputs[row] += rate * gradient
            self.weight_accumulators += weight_gradients**2
            self.weights += alpha * weight_gradients / np.sqrt(self.weight_accumulators + EPSILON)
            for row in np.flatnonzero(weight_gradients[:FIRST_PREDICTION_WEIGHT].any(axis=1)):
                excess = self.weights[row].mean() - 1
                self.weights[row] -= excess - np.clip(excess, -radius / 3, radius / 3)
                self.weights[row] = self.weights[row].clip(1 - radius, 1 + radius)
        return total_loss
