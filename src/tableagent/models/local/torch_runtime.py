"""Runs any causal model that transformers knows: on a GPU, or where we have no int8 conversion."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from tableagent.limits import Deadline
from tableagent.models.local.checkpoint import Checkpoint
from tableagent.models.local.runtime import Logits


class TorchRuntime:
    leaps = False

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        # Half precision is slower than full on a CPU that lacks the instructions for it.
        dtype = torch.float32 if device == "cpu" else "auto"
        model: Any = AutoModelForCausalLM.from_pretrained(checkpoint.folder, dtype=dtype)
        self._model = model.to(device).eval()
        self._device = device
        self._cache: Any = None
        self._prefix: list[int] = []
        self._prefix_cache: Any = None

    @torch.inference_mode()
    def begin(self, prompt: Sequence[int], fixed: int, deadline: Deadline) -> Logits:
        prefix = list(prompt[:fixed])
        self._cache = None
        if prefix and prefix != self._prefix:
            self._forward([prefix])
            self._prefix, self._prefix_cache = prefix, self._cache
        if prefix:
            self._cache = copy.deepcopy(self._prefix_cache)
        deadline.check()
        return self._forward([prompt[fixed:]])

    @torch.inference_mode()
    def advance(self, parents: Sequence[int], runs: Sequence[Sequence[int]]) -> Logits:
        self._cache.reorder_cache(torch.tensor(parents, device=self._device))
        return self._forward(runs)

    def _forward(self, runs: Sequence[Sequence[int]]) -> Logits:
        tokens = torch.tensor(runs, device=self._device)
        output = self._model(tokens, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._cache = output.cache
        logits: Logits = output.logits[:, -1].float().cpu().numpy()
        return logits
