"""Runs the converted graph on the CPU, and keeps a fixed prefix's keys and values on disk."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime

from tableagent.limits import Deadline
from tableagent.models.local.checkpoint import Checkpoint
from tableagent.models.local.convert import convert
from tableagent.models.local.runtime import Logits, shared_length

_FORMAT = "int8-1"
_CHUNK = 256
_GROWTH = 128
_PREFIXES_KEPT = 6


class Int8Runtime:
    leaps = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._folder = checkpoint.cache / _FORMAT
        if not self._folder.exists():
            _convert_atomically(checkpoint, self._folder)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # The graph is fused already, and looking for more fusions takes seconds at every start.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            self._folder / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
        past = [each for each in self._session.get_inputs() if len(each.shape) == 3]
        groups, _, size = past[0].shape
        self._past_names = [each.name for each in past]
        self._past = np.zeros((len(past), groups, 0, size), np.float32)
        """Keys and values, a slot for each token read: the prompt's, then the branches' mixed."""
        self._used = 0
        self._prompt: list[int] = []
        self._branches: list[list[int]] = []
        """The slots that each branch sees beyond the prompt."""

    def begin(self, prompt: Sequence[int], fixed: int, deadline: Deadline) -> Logits:
        self._rewind(shared_length(self._prompt, prompt[:-1]))
        if len(self._prompt) < fixed:
            self._restore(prompt[:fixed], deadline)
        return self._read(prompt, deadline)

    def advance(self, parents: Sequence[int], runs: Sequence[Sequence[int]]) -> Logits:
        total = sum(map(len, runs))
        self._reserve(self._used + total)
        start, capacity = len(self._prompt), self._past.shape[2]
        past_mask = np.full((total, capacity), -np.inf, np.float32)
        past_mask[:, :start] = 0
        new_mask = np.full((total, total), -np.inf, np.float32)
        positions, branches = np.empty((total, 1), np.float32), []
        ends: list[int] = []
        for parent, run in zip(parents, runs, strict=True):
            seen, first = self._branches[parent], ends[-1] if ends else 0
            rows = slice(first, first + len(run))
            past_mask[rows, seen] = 0
            new_mask[rows, rows] = np.triu(new_mask[rows, rows], 1)
            positions[rows, 0] = start + len(seen) + np.arange(len(run))
            branches.append([*seen, *range(self._used + rows.start, self._used + rows.stop)])
            ends.append(rows.stop)
        inputs = {
            "tokens": np.concatenate(runs, dtype=np.int64),
            "wanted": np.array(ends, np.int64) - 1,
            "positions": positions,
            "past_mask": past_mask,
            "new_mask": new_mask,
            **dict(zip(self._past_names, self._past, strict=True)),
        }
        logits: Logits
        *new, logits = self._session.run(None, inputs)
        self._past[:, :, self._used : self._used + total] = new
        self._used += total
        self._branches = branches
        return logits

    def _read(self, prompt: Sequence[int], deadline: Deadline) -> Logits:
        """Read the rest of a prompt, in pieces that bound memory and let a cancellation in."""
        while True:
            deadline.check()
            chunk = prompt[len(self._prompt) :][:_CHUNK]
            logits = self.advance([0], [chunk])
            self._prompt += chunk
            self._branches = [[]]
            if len(self._prompt) == len(prompt):
                return logits

    def _restore(self, prefix: Sequence[int], deadline: Deadline) -> None:
        digest = hashlib.sha256(np.array(prefix, np.int64).data).hexdigest()[:24]
        file = self._folder / f"prefix-{digest}.npy"
        try:
            saved = np.load(file, mmap_mode="r")
        except (OSError, ValueError, EOFError):
            # From the start, so that what is saved doesn't depend on what was asked before.
            self._rewind(0)
            self._read(prefix, deadline)
            saved = self._past[:, :, : len(prefix)].astype(np.float16)
            with suppress(OSError):  # A full disk costs only time.
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                    np.save(draft, saved)
                Path(draft.name).replace(file)
        with suppress(OSError):
            file.touch()
            by_age = sorted(self._folder.glob("prefix-*"), key=lambda each: each.stat().st_mtime)
            for stale in by_age[:-_PREFIXES_KEPT]:
                stale.unlink()
        self._rewind(0)
        self._reserve(len(prefix))
        self._past[:, :, : len(prefix)] = saved
        self._prompt, self._used = list(prefix), len(prefix)

    def _rewind(self, length: int) -> None:
        del self._prompt[length:]
        self._used, self._branches = length, [[]]

    def _reserve(self, slots: int) -> None:
        """Attention costs as much for an empty slot as for a full one, so keep few spare."""
        capacity = slots + -slots % _GROWTH
        if not capacity <= self._past.shape[2] <= capacity + _GROWTH:
            parts, groups, _, size = self._past.shape
            past = np.zeros((parts, groups, capacity, size), np.float32)
            past[:, :, : self._used] = self._past[:, :, : self._used]
            self._past = past


def _convert_atomically(checkpoint: Checkpoint, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / folder.name
        draft.mkdir()
        convert(checkpoint, draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another process finished first.
                raise
