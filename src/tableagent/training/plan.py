"""What a training run is told, and what it reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

DEFAULT_BASE = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Plan:
    base: str = DEFAULT_BASE
    """A hub id or folder: a TAPAS checkpoint or a BERT-shaped encoder."""
    layers: int | None = None
    """Keep only this many of the encoder's first layers."""
    epochs: int = 4
    batch_size: int = 16
    learning_rate: float | None = None
    masked_epochs: int = 0
    """Passes over the tables, guessing masked cells, before anything else."""
    generated: int = 0
    """How many questions to generate from the tables and learn from before the real ones."""
    seed: int = 0


class Update(NamedTuple):
    stage: str
    done: int
    total: int
    loss: float | None = None
