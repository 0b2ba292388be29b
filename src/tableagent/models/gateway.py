"""The one way out to a chat model: it caps, times, retries and adapts each request."""

from __future__ import annotations

import os
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration
from pydantic import SecretStr

from tableagent.errors import ModelError, RequestError, TableAgentError
from tableagent.limits import Deadline, Limits, estimate_tokens
from tableagent.models import failures
from tableagent.models.loading import address_of, load_model, name_of
from tableagent.models.meter import Meter
from tableagent.models.requests import Reply, Request
from tableagent.records import Message, Usage
from tableagent.threads import within

TRIES = 4
FIRST_BACKOFF_SECONDS = 0.5
FEWEST_SAMPLES_FOR_N = 5
"""Many providers lack `n`, and finding out costs a round trip: small draws go out singly."""
_OUT_OF_ROOM = {"length", "max_tokens", "max_output_tokens", "incomplete"}
_CUT_OFF = _OUT_OF_ROOM | {
    *("content_filter", "refusal", "safety", "recitation", "abort", "error", "failed"),
    *("model_length", "model_context_window_exceeded", "insufficient_system_resource"),
}


class Gateway:
    """Shared by all of an agent's questions. The model is set up when it is first needed."""

    def __init__(self, model: str | BaseChatModel | None, limits: Limits) -> None:
        if not isinstance(model, (str, BaseChatModel, type(None))):
            raise TableAgentError("The model must be a LangChain chat model or 'PROVIDER:NAME'.")
        self._model = model or os.environ.get("TABLEAGENT_MODEL") or "local"
        self.name = self._model if isinstance(self._model, str) else name_of(self._model)
        self._limits = limits
        self._slots = threading.BoundedSemaphore(limits.concurrency)
        self._loading = threading.Lock()
        self._refused: set[str] = set()
        # LangChain serialises each new copy of a model, at a tenth of a call's own cost.
        self._with_fields = lru_cache(maxsize=64)(self._copy)

    @property
    def model(self) -> BaseChatModel:
        with self._loading:
            if isinstance(self._model, str):
                self._model = load_model(self._model, self._limits)
                self.name = name_of(self._model) if self.name == "local" else self.name
            return self._model

    @property
    def identity(self) -> list[str]:
        """What a saved reply must have in common with this model to stand in for it."""
        address = address_of(self.model)  # First, as loading may settle the name.
        return [self.name, address]

    @property
    def embedded(self) -> bool:
        return bool(getattr(self.model, "embedded", False))

    @property
    def small(self) -> bool:
        return self.embedded and bool(getattr(self.model, "small", False))

    def batches(self, samples: int) -> bool:
        """Whether to ask for this many samples in one request."""
        offered = "n" in type(self.model).model_fields and "n" not in self._refused
        return self.embedded or (offered and samples >= FEWEST_SAMPLES_FOR_N)

    def send(self, request: Request, meter: Meter, count: Callable[[Usage], None]) -> list[Reply]:
        """Up to `request.samples` replies. `count` hears of every attempt, failed or not."""
        failed = 0
        while True:
            settings = self._settings(request)
            meter.reserve(request.prompt_tokens)
            try:
                generations = self._attempt(request, settings, meter.deadline)
            except Exception as error:
                count(Usage(requests=1))
                meter.adjust(-request.prompt_tokens)
                if isinstance(error, TableAgentError):
                    raise
                if parameter := failures.refused_parameter(error, settings):
                    self._refused.add(parameter)
                else:
                    failed += 1
                    meter.deadline.sleep(self._backoff(error, failed, meter.deadline))
                continue
            usage = _usage(request, generations)
            count(usage)
            meter.adjust(usage.tokens - request.prompt_tokens)
            if self.embedded or not self._learn_from(generations, settings):
                return [_reply(generation) for generation in generations]

    def _settings(self, request: Request) -> dict[str, Any]:
        wanted = {
            "n": request.samples if request.samples > 1 else None,
            "stop": list(request.stop) or None,
            "temperature": request.temperature,
            "max_tokens": None if getattr(self.model, "max_tokens", None) else request.max_tokens,
        }
        return {k: v for k, v in wanted.items() if v is not None and k not in self._refused}

    def _attempt(
        self, request: Request, settings: dict[str, Any], deadline: Deadline
    ) -> list[ChatGeneration]:
        model, seconds = self.model, self._limits.request_seconds
        if self.embedded:
            arguments = {"n": 1, **settings, "deadline": deadline, **request.hints}
            seconds = self._limits.seconds
        else:
            # Providers name their call arguments differently, but agree on these fields.
            fields = type(model).model_fields.keys() - {"stop"}
            model = self._with_fields(**{k: v for k, v in settings.items() if k in fields})
            arguments = {"stop": settings.get("stop")}
        if model.cache or get_llm_cache():
            model = model.model_copy(update={"cache": False})  # It would make all samples alike.
        messages = [_to_langchain(message) for message in request.messages]
        with self._slot(deadline):
            result = within(deadline, lambda: model.generate([messages], **arguments), seconds)
        generations = [each for each in result.generations[0] if isinstance(each, ChatGeneration)]
        if not generations:
            raise ValueError("the reply held no choices")
        return generations

    def _copy(self, **fields: object) -> BaseChatModel:
        return self.model.model_copy(update=fields) if fields else self.model

    @contextmanager
    def _slot(self, deadline: Deadline) -> Iterator[None]:
        while not self._slots.acquire(timeout=0.1):
            deadline.check()
        try:
            yield
        finally:
            self._slots.release()

    def _backoff(self, error: Exception, failed: int, deadline: Deadline) -> float:
        """How long to wait before the next try. Raises if there should be none."""
        secrets = [v.get_secret_value() for _, v in self.model if isinstance(v, SecretStr)]
        cause = failures.one_line(error, filter(None, secrets))
        # The provider's error isn't chained, as its text may hold the key.
        if mend := failures.mend(error):
            raise ModelError(f"{self.name} refused the request ({cause}). {mend}") from None
        if failed >= TRIES or self.embedded or not failures.is_passing(error):
            raise RequestError(f"A request to {self.name} failed ({cause}).") from None
        if (asked := failures.retry_after(error)) > deadline.remaining:
            raise RequestError(f"{self.name} asks for a wait of {asked:g} s ({cause}).") from None
        wait: float = FIRST_BACKOFF_SECONDS * 2 ** (failed - 1) * random.uniform(0.5, 1)
        return max(wait, asked)

    def _learn_from(self, generations: list[ChatGeneration], settings: dict[str, Any]) -> bool:
        """Notice a parameter that doesn't suit this model. True if it is worth asking again."""
        if len(generations) < settings.get("n", 1):
            self._refused.add("n")
        starved = any(_endings(each) & _OUT_OF_ROOM and _thinks(each) for each in generations)
        if starved and "max_tokens" in settings:
            self._refused.add("max_tokens")
            return True
        return False


def _to_langchain(message: Message) -> BaseMessage:
    content: Any = message.text
    if message.images:
        pictures = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
        content = [*pictures, {"type": "text", "text": message.text}]
    return convert_to_messages([{"role": message.role, "content": content}])[0]


def _reply(generation: ChatGeneration) -> Reply:
    truncated = bool(_endings(generation) & _CUT_OFF)
    return Reply(str(generation.message.text), truncated, _about(generation).get("logprob"))


def _about(generation: ChatGeneration) -> dict[str, Any]:
    return {**generation.message.response_metadata, **(generation.generation_info or {})}


def _endings(generation: ChatGeneration) -> set[str]:
    keys = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
    return {str(ending).lower() for ending in map(_about(generation).get, keys)}


def _thinks(generation: ChatGeneration) -> bool:
    counted = getattr(generation.message, "usage_metadata", None) or {}
    hidden = counted.get("output_token_details", {}).get("reasoning")
    return bool(hidden) or "<think" in generation.text or not generation.text.strip()


def _usage(request: Request, generations: list[ChatGeneration]) -> Usage:
    # Every choice carries the whole request's usage, so only the first is read.
    first = generations[0].message
    counted = first.usage_metadata if isinstance(first, AIMessage) else None
    replied = sum(estimate_tokens(generation.text) for generation in generations)
    return Usage(
        requests=1,
        completions=len(generations),
        prompt_tokens=counted["input_tokens"] if counted else request.prompt_tokens,
        reply_tokens=counted["output_tokens"] if counted else replied,
    )
