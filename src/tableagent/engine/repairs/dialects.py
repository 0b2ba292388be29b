"""Functions and operators as SQLite, MySQL and other dialects spell them."""

from __future__ import annotations

import re
from collections.abc import Callable

from sqlglot import exp, parse_one

from tableagent.engine.trees import bare, binary, call_name, cast, closed, constant, is_string

_JULIAN_DAY_OF_1970 = 2440587.5
_SHIFT = re.compile(r"\s*([-+]?\d+)\s*(year|month|day|hour|minute|second)s?\s*", re.IGNORECASE)
_AS_PATTERNS = {"contains": "%{}%", "startswith": "{}%", "endswith": "%{}"}
_MYSQL_FORMATS = {"%M": "%B", "%W": "%A", "%i": "%M", "%s": "%S", "%c": "%-m", "%e": "%-d"}
_POSTGRES_FORMATS = {
    "yyyy": "%Y", "yy": "%y", "month": "%B", "mon": "%b", "mm": "%m", "dd": "%d", "day": "%A",
    "dy": "%a", "hh24": "%H", "mi": "%M", "ss": "%S",
}  # fmt: skip
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_UNITS = (*_MONTHS, *_SECONDS)
_MONTHS_APART = "(YEAR(:b) - YEAR(:a)) * 12 + MONTH(:b) - MONTH(:a) + (DAY(:b) - DAY(:a)) / 100"
_SECONDS_APART = "EPOCH(CAST(:b AS TIMESTAMP)) - EPOCH(CAST(:a AS TIMESTAMP))"
_MAX_REPEATED = 100


def _julian_day(moment: exp.Expr) -> exp.Expr:
    seconds = exp.TimeToUnix(this=_moment(moment, "TIMESTAMP"))
    days = binary(exp.Div, seconds, constant(86400))
    return closed(binary(exp.Add, days, exp.Literal.number(_JULIAN_DAY_OF_1970)))


def _date_format(moment: exp.Expr, pattern: exp.Expr) -> exp.Expr:
    spelt = re.sub("%.", lambda code: _MYSQL_FORMATS.get(code[0], code[0]), pattern.name)
    return exp.TimeToStr(this=moment, format=constant(spelt) if is_string(pattern) else pattern)


def _to_char(moment: exp.Expr, pattern: exp.Expr) -> exp.Expr | None:
    pieces = re.split(f"(?:fm)?({'|'.join(_POSTGRES_FORMATS)})", pattern.name.lower())
    if not is_string(pattern) or re.search(r"[\w%]", "".join(pieces[::2])):
        return None
    spelt = "".join(_POSTGRES_FORMATS.get(piece, piece) for piece in pieces)
    return exp.TimeToStr(this=moment, format=constant(spelt))


def _date_add(unit: exp.Expr, amount: exp.Expr, moment: exp.Expr) -> exp.Expr | None:
    if unit.name.lower() not in _UNITS or not amount.is_int:
        return None
    step = exp.Interval(this=constant(str(amount.to_py())), unit=exp.var(unit.name.upper()))
    return closed(binary(exp.Add, moment, step))


def _element(items: exp.Expr, index: exp.Expr) -> exp.Expr:
    return exp.Bracket(this=items, expressions=[index], source_offset=1)


_SYNONYMS: dict[tuple[str | None, int], Callable[..., exp.Expr | None]] = {
    ("now", 0): exp.CurrentTimestamp,
    ("getdate", 0): exp.CurrentTimestamp,
    ("mean", 1): lambda x: exp.Avg(this=x),
    ("average", 1): lambda x: exp.Avg(this=x),
    ("total", 1): lambda x: exp.Coalesce(this=exp.Sum(this=x), expressions=[constant(0)]),
    ("isnull", 2): lambda x, y: exp.Coalesce(this=x, expressions=[y]),
    ("int", 1): lambda x: cast(x, "BIGINT"),
    ("to_date", 1): lambda x: cast(x, "DATE"),
    ("unixepoch", 1): lambda x: exp.TimeToUnix(this=x),
    ("julianday", 1): _julian_day,
    ("date_format", 2): _date_format,
    ("to_char", 2): _to_char,
    ("dateadd", 3): _date_add,
    ("date_part", 2): lambda unit, x: exp.Extract(this=exp.var(unit.name.upper()), expression=x),
    ("datepart", 2): lambda unit, x: exp.Extract(this=exp.var(unit.name.upper()), expression=x),
    ("list_extract", 2): _element,
}


def function_name(node: exp.Expr, _: object) -> exp.Expr | None:
    """TOTAL(x) -> COALESCE(SUM(x), 0), MAX(a, b) -> GREATEST(a, b), and their like."""
    if build := _SYNONYMS.get((call_name(node), len(node.expressions))):
        return build(*(each.copy() for each in node.expressions))
    if isinstance(node, (exp.Min, exp.Max)):
        others = [each.copy() for each in node.iter_expressions() if each is not node.this]
        extreme = exp.Least if isinstance(node, exp.Min) else exp.Greatest
        if others:
            return extreme(this=node.this.copy(), expressions=others, ignore_nulls=True)
    if isinstance(node, exp.WithinGroup) and len(keys := node.expression.expressions) == 1:
        return _within_group(node.this.copy(), keys[0].copy())
    if isinstance(node, exp.Count) and not node.this:
        return exp.Count(this=exp.Star())
    if isinstance(node, exp.SubstringIndex) and node.args["count"] == constant(1):
        text, mark = node.this.copy(), node.args["delimiter"].copy()
        return exp.SplitPart(this=text, delimiter=mark, part_index=constant(1))
    return None


def _within_group(function: exp.Expr, key: exp.Expr) -> exp.Expr | None:
    if isinstance(function, exp.Mode):
        return exp.Mode(this=key.this)
    if isinstance(function, (exp.PercentileCont, exp.PercentileDisc)) and not key.args.get("desc"):
        return type(function)(this=key.this, expression=function.this)
    return None


def sqlite_date(node: exp.Expr, _: object) -> exp.Expr | None:
    """STRFTIME('%Y', d) -> STRFTIME(d, '%Y'), and DATE(d, '+1 day') -> d + INTERVAL 1 DAY."""
    if isinstance(node, exp.TimeToStr) and is_string(node.this) and "%" in node.this.name:
        moment, pattern = _moment(node.args["format"].copy()), node.this.copy()
        if pattern.name == "%s":
            return exp.TimeToUnix(this=moment)
        return exp.TimeToStr(this=moment, format=pattern)
    to = {"date": "DATE", "datetime": "TIMESTAMP", "time": "TIME"}.get(call_name(node) or "")
    if not to or not node.expressions:
        return None
    moment, *modifiers = (each.copy() for each in node.expressions)
    moment = _moment(moment, "TIMESTAMP" if modifiers else None)
    for modifier in modifiers:
        if shift := _SHIFT.fullmatch(modifier.name):
            step = exp.Interval(this=constant(shift[1].lstrip("+")), unit=exp.var(shift[2].upper()))
            moment = binary(exp.Add, moment, step)
        elif start := re.fullmatch("start of (year|month|day)", modifier.name.lower()):
            moment = exp.TimestampTrunc(this=moment, unit=exp.var(start[1].upper()))
        else:
            return None
    return cast(moment, to)


def _moment(node: exp.Expr, to: str | None = None) -> exp.Expr:
    if is_string(node) and node.name.lower() == "now":
        return exp.CurrentTimestamp()
    return cast(node, to) if to else node


def date_difference(node: exp.Expr, _: object) -> exp.Expr | None:
    """DATEDIFF(end, start) -> DATE_DIFF('day', start, end)"""
    if call_name(node) not in ("datediff", "date_diff"):
        return None
    arguments = [each.copy() for each in node.expressions]
    units = [each.name.lower().removesuffix("s") for each in arguments]
    if len(arguments) == 2:
        unit, (end, start) = "day", arguments
    elif len(arguments) == 3 and units[0] in _UNITS:
        unit, (start, end) = units[0], arguments[1:]
    elif len(arguments) == 3 and units[2] in _UNITS:
        unit, (end, start) = units[2], arguments[:2]
    else:
        return None
    unit_name = exp.var(unit.upper())
    return exp.DateDiff(this=end, expression=start, unit=unit_name, date_part_boundary=True)


def whole_units(node: exp.Expr, _: object) -> exp.Expr | None:
    """DATE_SUB('year', a, b), TIMESTAMPDIFF and YEAR(AGE(b, a)) count only completed years."""
    if call_name(node) in ("date_sub", "datesub", "timestampdiff") and len(node.expressions) == 3:
        unit, start, end = node.expressions
        return _completed(unit.name.lower().removesuffix("s"), start, end)
    part, age = (node.name, node.expression) if node.key == "extract" else (node.key, node.this)
    if call_name(age) != "age" or len(age.expressions) not in (1, 2):
        return None
    end, start = [exp.CurrentDate(), *age.expressions][-2:]
    part = part.lower().removesuffix("s")
    whole = _completed(part, start, end) if part in ("year", "month") else None
    return closed(binary(exp.Mod, whole, constant(12))) if whole and part == "month" else whole


def _completed(unit: str, start: exp.Expr, end: exp.Expr) -> exp.Expr | None:
    # Each end is written three times, which nesting would multiply.
    if unit not in _UNITS or len([*start.walk(), *end.walk()]) > _MAX_REPEATED:
        return None
    apart = _MONTHS_APART if unit in _MONTHS else _SECONDS_APART
    formula = parse_one(f"TRUNC(({apart}) / {(_MONTHS | _SECONDS)[unit]})", dialect="duckdb")
    for place in list(formula.find_all(exp.Placeholder)):
        place.replace((start if place.name == "a" else end).copy())
    return formula


def operator_spelling(node: exp.Expr, _: object) -> exp.Expr | None:
    """a IS 'x' -> a IS NOT DISTINCT FROM 'x', a = NULL -> a IS NULL, and their like."""
    if isinstance(node, exp.Collate) and node.expression.name.lower() == "nocase":
        subject: exp.Expr = node.this.copy()
        return subject
    if isinstance(node, exp.Is) and not isinstance(node.expression, (exp.Null, exp.Boolean)):
        return exp.NullSafeEQ(this=node.this.copy(), expression=node.expression.copy())
    if isinstance(node, (exp.EQ, exp.NEQ)) and isinstance(node.expression, exp.Null):
        blank = exp.Is(this=node.this.copy(), expression=exp.Null())
        return blank if isinstance(node, exp.EQ) else exp.Not(this=blank)
    shape = _AS_PATTERNS.get(node.key)
    if shape and is_string(node.expression) and not set(node.expression.name) & set("%_"):
        return closed(
            binary(exp.Like, node.this.copy(), constant(shape.format(node.expression.name)))
        )
    return None


def integer_division(node: exp.Expr, _: object) -> exp.Expr | None:
    """year / 10 * 10, which would do nothing, -> FLOOR(year / 10) * 10"""
    if not isinstance(node, exp.Mul) or not isinstance(quotient := bare(node.this), exp.Div):
        return None
    if not node.expression.is_int or quotient.expression != node.expression:
        return None
    # A score out of 100, written as a percentage, is the one reason to undo a division.
    if node.expression.name == "100" and "year" not in quotient.this.sql().lower():
        return None
    return exp.Mul(this=exp.Floor(this=quotient.copy()), expression=node.expression.copy())
