"""The TAPAS reader: an encoder that picks cells of a table and an operator to apply to them."""

from tableagent.models.tapas.reader import Reader

__all__ = ["Reader"]
