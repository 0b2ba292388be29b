"""From a model's name to a LangChain chat model."""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import Any

from langchain_core.language_models import BaseChatModel

from tableagent.errors import ModelError
from tableagent.limits import Limits
from tableagent.models.failures import one_line

NO_MODEL = (
    'No model is available. Install the embedded one with pip install ".[local]" in a clone of '
    "tableagent, or name your own with --model openai:NAME (or model=, or TABLEAGENT_MODEL)."
)


def load_model(name: str, limits: Limits) -> BaseChatModel:
    provider, _, model = name.partition(":")
    if provider == "local":
        if not all(find_spec(module) for module in ("onnxruntime", "transformers")):
            raise ModelError(NO_MODEL)
        from tableagent.models.local import LocalChatModel

        return LocalChatModel(name=model) if model else LocalChatModel()
    if not model:
        raise ModelError(
            f"Name the model as PROVIDER:NAME, such as openai:{provider} or local:{provider}."
        )
    from langchain.chat_models import init_chat_model

    settings: dict[str, Any] = {}
    if provider in ("openai", "azure_openai", "anthropic"):
        # The gateway does the retrying, and an abandoned request must end by itself.
        settings = {"max_retries": 0, "timeout": limits.request_seconds}
    if provider == "openai" and not os.environ.get("OPENAI_API_KEY"):
        if not os.environ.get("OPENAI_BASE_URL"):
            raise ModelError(
                f"{name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own."
            )
        settings["api_key"] = "unused"
    try:
        loaded: BaseChatModel = init_chat_model(model, model_provider=provider, **settings)
    except Exception as error:
        raise ModelError(f"Can't set up {name}: {one_line(error)}") from None
    return loaded
