"""What a question returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, PrivateAttr, computed_field

from tableagent.records import Result, Status, Turn, Usage
from tableagent.trace import Trace

if TYPE_CHECKING:
    import pandas

# mypy: disable-error-code="prop-decorator"


class Answer(BaseModel):
    """A view of a trace's conclusion. A long result is fetched whole when it is first read."""

    type: Literal["answer"] = "answer"
    trace: Trace
    _fetch: Callable[[], Result] | None = PrivateAttr(default=None)
    _whole: Result | None = PrivateAttr(default=None)

    @classmethod
    def of(cls, trace: Trace, fetch: Callable[[], Result] | None = None) -> Answer:
        answer = cls(trace=trace)
        answer._fetch = fetch if trace.conclusion.result.truncated else None
        return answer

    @computed_field
    @property
    def status(self) -> Status:
        return self.trace.conclusion.status

    @computed_field
    @property
    def text(self) -> str:
        return self.trace.conclusion.text

    @computed_field
    @property
    def verdict(self) -> bool | None:
        return self.trace.conclusion.verdict

    @computed_field
    @property
    def columns(self) -> list[str]:
        return self.trace.conclusion.result.columns

    @computed_field
    @property
    def units(self) -> list[str | None]:
        return self.trace.conclusion.result.units

    @computed_field
    @property
    def row_count(self) -> int:
        return self.trace.conclusion.result.row_count

    @computed_field
    @property
    def program(self) -> str | None:
        return self.trace.conclusion.program

    @computed_field
    @property
    def agreement(self) -> float:
        return self.trace.conclusion.agreement

    @computed_field
    @property
    def rivals(self) -> list[str]:
        return self.trace.conclusion.rivals

    @computed_field
    @property
    def notes(self) -> list[str]:
        return self.trace.conclusion.notes

    @computed_field
    @property
    def usage(self) -> Usage:
        return self.trace.usage

    @property
    def result(self) -> Result:
        """All of it, or, for an answer that was stored and loaded, the rows its trace kept."""
        if self._whole is None and self._fetch:
            self._whole = self._fetch()
        return self._whole or self.trace.conclusion.result

    @property
    def rows(self) -> list[list[Any]]:
        return self.result.rows

    @property
    def values(self) -> list[str]:
        return self.result.values

    @property
    def turn(self) -> Turn:
        """All that a later question needs to know of this one."""
        trace = self.trace
        question = "(a program of the user's)" if trace.task == "run" else trace.question
        return Turn(question=question, text=self.text, program=self.program, sources=trace.sources)

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        frame = pandas.DataFrame.from_records(self.rows, columns=self.columns, coerce_float=True)
        for position, kind in enumerate(self.result.kinds):
            if kind == "date":
                frame.isetitem(position, pandas.to_datetime(frame.iloc[:, position]).array)
        return frame

    def to_json(self) -> str:
        """Every field, with the whole result's `rows` and `values`."""
        from pydantic_core import to_json

        rows = self.result.model_dump(mode="json", include={"rows"})["rows"]
        numbers = [kind == "number" for kind in self.result.kinds]
        # JSON holds a Decimal as text, which a reader of this output wouldn't expect.
        rows = [
            [float(v) if n and isinstance(v, str) else v for v, n in zip(row, numbers, strict=True)]
            for row in rows
        ]
        fields = self.model_dump(mode="json")
        trace = fields.pop("trace")
        return to_json({**fields, "rows": rows, "values": self.values, "trace": trace}).decode()

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Answer(status={self.status!r}, text={self.text!r})"

    def __getstate__(self) -> dict[str, Any]:
        # The way back to the database can't be pickled.
        private = {"_fetch": None, "_whole": self._whole}
        return {**super().__getstate__(), "__pydantic_private__": private}

    def _repr_html_(self) -> str:
        return self.trace.to_html(fragment=True)
