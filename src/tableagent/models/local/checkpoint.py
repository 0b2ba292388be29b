"""A model's files, from the hub or a folder, and where what we derive from them is kept."""

from __future__ import annotations

import hashlib
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from tableagent.errors import ModelError, require

_DESCRIPTION = ["*.json", "*.jinja", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors"]


class Checkpoint:
    def __init__(self, name: str) -> None:
        self.name = name
        folder = Path(name).expanduser()
        self._on_hub = not folder.is_dir()
        self.folder = self._fetch() if self._on_hub else folder
        self.config = self.read("config.json")
        if not self.config:
            raise ModelError(
                f"'{name}' has no config.json; name a model saved by transformers. "
                "Serve a GGUF file with llama.cpp or Ollama, and use --model openai:NAME."
            )

    def read(self, file: str) -> dict[str, Any]:
        path = self.folder / file
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except ValueError as error:
            raise ModelError(f"{path} is not valid JSON; fetch the model again.") from error

    @property
    def weights(self) -> list[Path]:
        return sorted(self.folder.glob(_WEIGHTS[0]))

    @property
    def context_tokens(self) -> int:
        config = self.config.get("text_config", self.config)
        return int(config.get("max_position_embeddings") or config.get("n_positions") or 4096)

    @cached_property
    def cache(self) -> Path:
        """A folder for files made from these weights. Its name changes when they do."""
        stamps = [
            (str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in self.weights
        ]
        digest = hashlib.sha256(repr((self.config, stamps)).encode()).hexdigest()[:16]
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return root / "tableagent" / "models" / f"{Path(self.name).name}-{digest}"

    def _fetch(self) -> Path:
        hub = require("huggingface_hub", extra="local")
        patterns = {"allow_patterns": _DESCRIPTION + _WEIGHTS, "ignore_patterns": ["*/*"]}
        try:
            # A model that is here already starts without a word to the hub.
            folder = Path(hub.snapshot_download(self.name, local_files_only=True, **patterns))
            if _complete(folder):
                return folder
        except (OSError, ValueError):
            pass
        try:
            return Path(hub.snapshot_download(self.name, **patterns))
        except Exception as error:  # The hub's client lets its transport's errors through.
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(
                f"'{self.name}' is not a folder, and can't be downloaded from huggingface.co "
                f"({cause}); check the name and the connection, or use --model openai:NAME."
            ) from error


def _complete(folder: Path) -> bool:
    """Whether an earlier download ran to its end."""
    index = folder / "model.safetensors.index.json"
    shards = ["model.safetensors"]
    if index.exists():
        shards = list(json.loads(index.read_bytes())["weight_map"].values())
    return all((folder / file).exists() for file in {"config.json", "tokenizer.json", *shards})
