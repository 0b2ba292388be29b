"""What a provider's error means, and how to show it without the key."""

from __future__ import annotations

import re
from collections.abc import Iterable

from langchain_core import exceptions

_KEY_LIKE = re.compile(r"\b(?:sk|key|gsk|xai|hf)[-_][\w*.-]{6,}|(?<=Bearer )\S+|(?<=://)[^/\s]+@")
_UNKNOWN_MODEL = re.compile(
    r"(invalid|unknown|no such) model|model\b.{0,80}(not found|not exist|not a valid)", re.I
)
_PARAMETER_NAMES = {
    "n": r"""['"`]n['"`]|\bn (?:must|is|=|>)|(?:parameters?|argument|supplied|field):? n\b"""
    r"|one completion choice",
    "stop": r"\bstop(?:_sequences)?\b",
    "temperature": r"\btemperature\b",
    "max_tokens": r"\bmax_(?:completion_|output_)?tokens\b",
}


def _status(error: Exception) -> int | None:
    for holder in (error, getattr(error, "response", None)):
        if isinstance(status := getattr(holder, "status_code", None), int) and status >= 400:
            return status
    return None


def one_line(error: Exception, secrets: Iterable[str] = ()) -> str:
    body = getattr(error, "body", None)
    said = body.get("message") if isinstance(body, dict) else None
    text = f"HTTP {_status(error)}: {said}" if said else str(error) or type(error).__name__
    for secret in secrets:
        text = text.replace(secret, "***")
    return " ".join(_KEY_LIKE.sub("***", text).split())[:300].rstrip(".")


def mend(error: Exception) -> str | None:
    """What the user must fix, if no request can succeed until they do."""
    status = _status(error)
    denied = (exceptions.ModelAuthenticationError, exceptions.ModelPermissionDeniedError)
    if status in (401, 403) or isinstance(error, denied):
        return "Check the API key and what it may use."
    if status == 402 or "insufficient_quota" in str(error):
        return "Check the account's credit."
    unknown = status == 400 and _UNKNOWN_MODEL.search(str(error))
    if status == 404 or unknown or isinstance(error, exceptions.ModelNotFoundError):
        return "Check the model's name and the server's address."
    return None


def refused_parameter(error: Exception, sent: Iterable[str]) -> str | None:
    if _status(error) not in (None, 400, 422, 500, 501):
        return None
    return next((name for name in sent if re.search(_PARAMETER_NAMES[name], str(error))), None)


def is_passing(error: Exception) -> bool:
    """Whether the same request may well succeed a little later."""
    if status := _status(error):
        return status in (408, 409, 429) or status >= 500
    # LangChain trips over a body of the wrong shape in any of these ways.
    broken_reply = isinstance(error, (OSError, ValueError, TypeError, LookupError, AttributeError))
    return bool(getattr(error, "is_retryable", broken_reply))


def retry_after(error: Exception) -> float:
    """The wait that the provider asks for, in seconds."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    asked = str(headers.get("retry-after", ""))
    return float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else 0
