"""The built-in strategies."""

from .auto import auto
from .binder import binder
from .dater import dater
from .direct import direct
from .full import full
from .sql import sql
from .tapas import tapas

__all__ = ["auto", "binder", "dater", "direct", "full", "sql", "tapas"]
