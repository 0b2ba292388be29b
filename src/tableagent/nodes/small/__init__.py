"""The nodes that get right answers from a model of a few billion parameters."""

from tableagent.nodes.small.read import ReadCells
from tableagent.nodes.small.weigh import WeighPrograms
from tableagent.nodes.small.write import SearchPrograms

__all__ = ["ReadCells", "SearchPrograms", "WeighPrograms"]
