"""Showing a trace: the reasoning view, the drawn graph, and a result as CSV."""

from tableagent.report.drawing import mermaid, svg
from tableagent.report.view import render_fragment, render_page

__all__ = ["mermaid", "render_fragment", "render_page", "svg"]
