"""The parser's network in NumPy: its features, its training loss in float64, and its decoding in integers."""

from collections import defaultdict

import numpy as np
from scipy.special import logsumexp

from worel.parser._words import compute_word_features

SHIFT, LEFT_ARC, RIGHT_ARC = range(3)
PADDING_INPUT = defaultdict(int, word=1)


def hash_suffix(suffix, length):
    product = (suffix & ((1 << 12 * length) - 1)) * 0x9E3779B97F4A7C15 % 2**64
    return product ^ product >> 32


def get_distance_bucket(distance):
    return distance if distance < 5 else min(4 + distance // 5, 7)


def convert_to_rows(values, sizes):
    offsets = np.cumsum([0, *sizes[:-1]])
    return [offset + (value if value < size else 0) for value, size, offset in zip(values, sizes, offsets, strict=True)]


class State:
    """An arc-hybrid configuration. Positions outside the sentence are padding."""

    def __init__(self, words, vocabulary, slot_sizes):
        word_ids = {word_hash: index for index, word_hash in enumerate(compute_word_features(vocabulary)["hash"], 2)}
        features = compute_word_features(words)
        self.inputs = defaultdict(lambda: PADDING_INPUT)
        for index, word in enumerate(features):
            suffix = int(word["suffix"])
            self.inputs[index] = {
                "word": word_ids.get(word["hash"], 0),
                "shape": int(word["shape"]) % 512,
                "prefix": int(word["prefix"]) % 2048,
                "suffix1": suffix % 256,
                "suffix2": hash_suffix(suffix, 2) % 1024,
                "suffix3": hash_suffix(suffix, 3) % 2048,
                "suffix4": hash_suffix(suffix, 4) % 4096,
                "tag": 0,
            }
        self.flags = int(features["casing"].any()) + 2 * int(features["is_punctuation"].any())
        self.encoder_sizes, self.parser_sizes = slot_sizes
        self.count, self.buffer, self.stack = len(words), 0, []
        self.left_children, self.right_children = defaultdict(list), defaultdict(list)
        self.heads, self.labels = [-1] * len(words), [0] * len(words)

    def get_encoder_rows(self, index):
        features = [("word", offset) for offset in (0, -1, 1, -2, 2)] + [("shape", offset) for offset in (0, -1, 1)]
        features += [(name, 0) for name in ("prefix", "suffix1", "suffix2", "suffix3", "suffix4")]
        features += [("suffix2", -1), ("suffix2", 1), ("suffix3", 1), ("suffix2", 2)]
        values = [self.inputs[index + offset][name] for name, offset in features]
        values += [self.flags, self.inputs[index - 1]["tag"], self.inputs[index - 2]["tag"]]
        return convert_to_rows(values, self.encoder_sizes)

    def get_parser_rows(self):
        s2, s1, s0 = [-1, -1, *self.stack][-3:]
        b0, left, right = self.buffer, self.left_children, self.right_children
        values = [self.inputs[index]["word"] for index in (s0, s1, b0, b0 + 1)]
        values += [self.inputs[left[index][-1]]["word"] if left[index] else 0 for index in (s0, s1, b0)]
        values += [self.inputs[index]["tag"] for index in (s0, s1, s2, b0, b0 + 1, b0 + 2)]
        for children, count in ((left[s0], 2), (right[s0], 2), (left[s1], 2), (right[s1], 1), (left[b0], 2)):
            values += [*(self.labels[child] for child in reversed(children)), 0, 0][:count]
        values += [8 * get_distance_bucket(b0 - s0) + get_distance_bucket(s0 - s1 if s1 >= 0 else 0), self.flags]
        return convert_to_rows(values, self.parser_sizes)

    def sum_projections(self, projections):
        """`projections` has the shape (word count, 3, width)."""
        positions = (self.stack[-1], [-1, *self.stack][-2], self.buffer)
        return sum(projections[index, part] for part, index in enumerate(positions) if 0 <= index < self.count)

    def iterate_decisions(self):
        """Yield the valid actions of each configuration that the network scores."""
        while self.buffer < self.count or len(self.stack) > 1:
            if not self.stack:
                self.apply_action(SHIFT)
            elif self.buffer == self.count:
                yield [RIGHT_ARC]
            else:
                yield [SHIFT, LEFT_ARC, RIGHT_ARC] if len(self.stack) > 1 else [SHIFT, LEFT_ARC]

    def apply_action(self, action, label=0):
        if action == SHIFT:
            self.stack.append(self.buffer)
            self.buffer += 1
            return
        dependent = self.stack.pop()
        head = self.buffer if action == LEFT_ARC else self.stack[-1]
        self.heads[dependent], self.labels[dependent] = head, label
        (self.left_children if action == LEFT_ARC else self.right_children)[head].append(dependent)

    def compute_cost(self, action, gold_heads):
        """Count the gold arcs that become unreachable. A root's head is the word count."""
        top, buffered = self.stack[-1], range(self.buffer, self.count + 1)
        if action == SHIFT:
            arcs = [(self.buffer, word) for word in self.stack] + [(word, self.buffer) for word in self.stack[:-1]]
        else:
            heads = [*self.stack[-2:-1], *buffered[1:]] if action == LEFT_ARC else buffered
            arcs = [(top, word) for word in buffered[:-1]] + [(head, top) for head in heads]
        return sum(gold_heads[dependent] == head for head, dependent in arcs)


def compute_loss(tables, state, gold, tag_count, label_count, sparsity_penalty):
    """Return the loss of one sentence without dropout or exploration. `gold` is GOLD_WORD, shape (word count,)."""
    loss, projections = 0.0, []
    for index in range(state.count):
        hidden = np.maximum(tables["encoder_rows"][state.get_encoder_rows(index)].sum(axis=0), 0)
        scores = (hidden @ tables["tag_weights"])[1:tag_count]
        state.inputs[index]["tag"] = 1 + int(scores.argmax())
        loss += logsumexp(scores) - scores[gold["tag"][index] - 1] + sparsity_penalty * hidden.sum()
        projections.append((hidden @ tables["projection_weights"]).reshape(3, -1))
    gold_heads = np.where(gold["head"] < 0, state.count, gold["head"])
    for actions in state.iterate_decisions():
        hidden = tables["parser_rows"][state.get_parser_rows()].sum(axis=0)
        hidden = np.maximum(hidden + state.sum_projections(np.array(projections)), 0)
        scores = tables["action_weights"] @ hidden
        costs = {action: state.compute_cost(action, gold_heads) for action in actions}
        cheapest = [action for action in actions if costs[action] == min(costs.values())]
        loss += logsumexp(scores[actions]) - logsumexp(scores[cheapest])
        action, dependent = max(cheapest, key=scores.__getitem__), state.stack[-1]
        label_scores = (hidden @ tables["label_weights"])[1:label_count]
        state.apply_action(action, 1 + int(label_scores.argmax()))
        if action != SHIFT and state.heads[dependent] == gold_heads[dependent]:
            loss += logsumexp(label_scores) - label_scores[gold["label"][dependent] - 1]
    return loss


def multiply_q15(hidden, weights):
    return ((32 * hidden[:, None] * weights + (1 << 14)) >> 15).sum(axis=0)


def predict_class(hidden, weights, classes):
    scores = multiply_q15(hidden, weights)
    return max(classes, key=lambda index: (scores[index], index))


def decode_sentence(tables, state, tag_count, label_count, head_initial_labels):
    """Return the tags, heads (-1 for the root) and labels that the quantized `tables` give."""
    tags, projections = [], []
    for index in range(state.count):
        hidden = np.clip(tables["encoder_rows"][state.get_encoder_rows(index)].sum(axis=0, dtype=int), 0, 1023)
        tags.append(predict_class(hidden, tables["tag_weights"], range(1, tag_count)))
        state.inputs[index]["tag"] = tags[-1]
        projections.append(((multiply_q15(hidden, tables["projection_weights"]) + 4) >> 3).reshape(3, -1))
    for actions in state.iterate_decisions():
        hidden = tables["parser_rows"][state.get_parser_rows()].sum(axis=0, dtype=int)
        hidden = np.clip(hidden + state.sum_projections(np.array(projections)), 0, 1023)
        action = max(actions, key=(tables["action_weights"] @ hidden).__getitem__)
        labels = set(range(1, label_count)).difference(head_initial_labels if action == LEFT_ARC else ())
        state.apply_action(action, predict_class(hidden, tables["label_weights"], labels))
    return tags, state.heads, state.labels
