"""A small vision model, run in this process, that describes pictures for a text-only model."""

from __future__ import annotations

import base64
import io
import threading
from functools import lru_cache
from typing import Any, ClassVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from tableagent.errors import ModelError, require
from tableagent.limits import Deadline

DEFAULT_CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
CAPTION_TOKENS = 60

_one_at_a_time = threading.Lock()


class LocalCaptioner(BaseChatModel):
    embedded: ClassVar[bool] = True

    name: str = DEFAULT_CAPTIONER
    context_tokens: int = 8192

    @property
    def _llm_type(self) -> str:
        return "local-captioner"

    def _generate(
        self, messages: list[BaseMessage], *_: Any, deadline: Deadline | None = None, **__: Any
    ) -> ChatResult:
        deadline = deadline or Deadline()
        pillow = require("PIL.Image", extra="images")
        blocks: list[Any] = messages[-1].content_blocks
        content = [
            {"type": "image", "image": pillow.open(io.BytesIO(base64.b64decode(block["base64"])))}
            if block["type"] == "image"
            else block
            for block in blocks
        ]
        with _one_at_a_time:
            deadline.check()
            processor, model = _load(self.name)
            inputs = processor.apply_chat_template(
                [{"role": "user", "content": content}],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            )
            tokens = model.generate(
                **inputs,
                max_new_tokens=CAPTION_TOKENS,
                do_sample=False,
                max_time=deadline.remaining,
            )
        deadline.check()
        caption = processor.decode(
            tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )
        return ChatResult(generations=[ChatGeneration(message=AIMessage(caption.strip()))])


@lru_cache(maxsize=1)
def _load(name: str) -> tuple[Any, Any]:
    transformers = require("transformers", extra="local")
    transformers.logging.disable_progress_bar()
    try:
        # Cut in tiles, one picture would be read as up to seventeen.
        processor = transformers.AutoProcessor.from_pretrained(name, do_image_splitting=False)
        model = transformers.AutoModelForImageTextToText.from_pretrained(
            name, dtype="float32", use_safetensors=True
        )
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"Can't load the captioner '{name}': {cause}") from error
    return processor, model
