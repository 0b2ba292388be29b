"""The embedded model: an open model run inside this process, with no key and no server."""

from tableagent.models.local.chat_model import DEFAULT_MODEL, LocalChatModel

__all__ = ["DEFAULT_MODEL", "LocalChatModel"]
