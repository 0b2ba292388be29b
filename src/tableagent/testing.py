"""For testing your own strategies without a real model."""

from tableagent.models.scripted import ScriptedModel

__all__ = ["ScriptedModel"]
