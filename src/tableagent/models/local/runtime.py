"""What the search asks of whatever runs the network, and the choice between the two that do."""

from __future__ import annotations

import platform
import shutil
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tableagent.errors import require
from tableagent.limits import Deadline
from tableagent.models.local.checkpoint import Checkpoint

Logits = NDArray[np.float32]
"""One row of next-token scores for each live branch."""


class Runtime(Protocol):
    leaps: bool
    """Whether a branch can take several tokens in one step."""

    def begin(self, prompt: Sequence[int], fixed: int, deadline: Deadline) -> Logits:
        """Read a prompt, whose first `fixed` tokens will come again. It becomes branch 0."""

    def advance(self, parents: Sequence[int], runs: Sequence[Sequence[int]]) -> Logits:
        """Replace the branches: the new branch i is the old `parents[i]` followed by `runs[i]`."""


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def load_runtime(checkpoint: Checkpoint) -> Runtime:
    device = _gpu()
    if device is None:
        for module in ("onnxruntime", "onnx", "safetensors"):
            require(module, extra="local")
        from tableagent.models.local.convert import convertible
        from tableagent.models.local.int8_runtime import Int8Runtime

        if checkpoint.weights and convertible(checkpoint.config):
            return Int8Runtime(checkpoint)
    for module in ("torch", "transformers"):
        require(module, extra="local")
    from tableagent.models.local.torch_runtime import TorchRuntime

    return TorchRuntime(checkpoint, device or "cpu")


def _gpu() -> str | None:
    # Importing torch takes seconds, so look for a sign of a GPU first.
    driver = shutil.which("nvidia-smi") or Path("/dev/kfd").exists()
    if not (driver or platform.system() == "Darwin") or find_spec("torch") is None:
        return None
    torch: Any = import_module("torch")
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return str(accelerator.type) if accelerator else None
