"""The model's side of `llm_map` and `llm_ask`."""

from tableagent.models.judge.judge import Judge
from tableagent.models.judge.memory import Memory

__all__ = ["Judge", "Memory"]
