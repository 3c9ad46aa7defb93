"""Lets a model family scale the slots of each phrase in an index."""

from typing import Protocol, runtime_checkable

from worel.phrases.codec import PhraseCodec
from worel.vectors.composition import SlotComposition


@runtime_checkable
class GatingCodec(Protocol):
    """A `PhraseCodec` that stores a gate."""

    def attach_gate(self, composition: SlotComposition) -> SlotComposition:
        """Return `composition` with the gate in its `compose`. Its `compose_linear` is unchanged."""


def apply_codec_gate(codec: PhraseCodec, composition: SlotComposition) -> SlotComposition:
    """Return `composition` with the gate of `codec`, if that has one."""
    return codec.attach_gate(composition) if isinstance(codec, GatingCodec) else composition
