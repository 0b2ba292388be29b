"""Every function that a program may use, by the kind of its result."""

from __future__ import annotations

from sqlglot import exp

from tableagent.records import Kind

Types = tuple[type[exp.Expr], ...]

MATH: Types = (
    exp.Abs, exp.Ceil, exp.Floor, exp.Round, exp.Trunc, exp.Sqrt, exp.Cbrt, exp.Pow, exp.Ln,
    exp.Log, exp.Exp, exp.Sign, exp.Pi, exp.Sin, exp.Cos, exp.Tan, exp.Asin, exp.Acos, exp.Atan,
    exp.Atan2, exp.Radians, exp.Degrees, exp.Mod, exp.IntDiv, exp.Neg,
)  # fmt: skip
ARITHMETIC: Types = (exp.Add, exp.Sub, exp.Mul, exp.Div)
STATISTICS: Types = (
    exp.Sum, exp.Avg, exp.Median, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance,
    exp.VariancePop, exp.Corr, exp.CovarPop, exp.CovarSamp, exp.RegrSlope, exp.RegrIntercept,
    exp.Quantile, exp.PercentileCont, exp.PercentileDisc,
)  # fmt: skip
DATE_PARTS: Types = (
    exp.Year, exp.Quarter, exp.Month, exp.Week, exp.WeekOfYear, exp.Day, exp.DayOfMonth,
    exp.DayOfYear, exp.DayOfWeek, exp.DayOfWeekIso, exp.Hour, exp.Minute, exp.Second,
)  # fmt: skip
RANKS: Types = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.PercentRank, exp.CumeDist)
NEIGHBOURS: Types = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
PICKS: Types = (exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin)
"""Aggregates that give one row's cell."""
CHOICES: Types = (exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least)
EQUALITIES: Types = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
ORDERINGS: Types = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
PATTERNS: Types = (exp.Like, exp.ILike)

_TEXT_TO_TEXT: Types = (
    exp.Lower, exp.Upper, exp.Initcap, exp.Trim, exp.Substring, exp.Left, exp.Right, exp.Replace,
    exp.Reverse, exp.Repeat, exp.Pad, exp.Translate, exp.SplitPart, exp.RegexpExtract,
    exp.RegexpReplace, exp.Concat, exp.ConcatWs, exp.DPipe, exp.Split, exp.RegexpExtractAll,
)  # fmt: skip
_TEXT_TO_NUMBER: Types = (exp.Length, exp.StrPosition, exp.Ascii, exp.Unicode)
_TEXT_TO_BOOLEAN: Types = (
    exp.Contains, exp.StartsWith, exp.EndsWith, exp.Glob, exp.RegexpLike, exp.RegexpILike,
    exp.RegexpFullMatch, exp.SimilarTo, *PATTERNS,
)  # fmt: skip
ON_TEXT: Types = (*_TEXT_TO_TEXT, *_TEXT_TO_NUMBER, *_TEXT_TO_BOOLEAN, exp.StrToTime)
"""These read a cell as it was written."""
ON_DATES: Types = (
    *DATE_PARTS, exp.Extract, exp.TimeToStr, exp.Monthname, exp.Dayname, exp.DateDiff, exp.DateAdd,
    exp.DateTrunc, exp.TimestampTrunc, exp.LastDay,
)  # fmt: skip

_BY_KIND: dict[Kind, Types] = {
    "number": (
        *MATH, *STATISTICS, *DATE_PARTS, *RANKS, *_TEXT_TO_NUMBER, exp.Count, exp.CountIf,
        exp.Extract, exp.DateDiff, exp.TimeToUnix, exp.ArraySize, exp.GenerateSeries,
    ),
    "text": (
        *_TEXT_TO_TEXT, exp.GroupConcat, exp.Format, exp.Chr, exp.TimeToStr, exp.Monthname,
        exp.Dayname, exp.ArrayToString,
    ),
    "boolean": (
        *EQUALITIES, *ORDERINGS, *_TEXT_TO_BOOLEAN, exp.And, exp.Or, exp.Not, exp.Is, exp.In,
        exp.Exists, exp.Escape, exp.Boolean, exp.LogicalAnd, exp.LogicalOr, exp.ArrayContains,
    ),
    "date": (exp.CurrentDate, exp.DateFromParts, exp.LastDay, exp.DateTrunc, exp.TimestampTrunc),
    "timestamp": (exp.CurrentTimestamp, exp.StrToTime),
    "duration": (exp.Interval,),
}  # fmt: skip
RESULT_KINDS = {function: kind for kind, functions in _BY_KIND.items() for function in functions}

LIKE_FIRST_ARGUMENT: Types = (
    *PICKS, *NEIGHBOURS, exp.Min, exp.Max, exp.Mode, exp.DateAdd, exp.Paren, exp.Alias, exp.Window,
    exp.Filter, exp.IgnoreNulls, exp.Order, exp.Any, exp.All, exp.ArrayAgg, exp.Explode,
    exp.Bracket,
)  # fmt: skip
KEEP_UNIT: Types = (
    exp.Sum, exp.Avg, exp.Median, exp.Abs, exp.Neg, exp.Round, exp.Floor, exp.Ceil, exp.Stddev,
    exp.StddevPop, exp.StddevSamp, exp.Quantile, exp.PercentileCont, exp.PercentileDisc,
)  # fmt: skip
MODEL_CALLS = ("llm_map", "llm_ask")
ALLOWED = frozenset(
    (*RESULT_KINDS, *LIKE_FIRST_ARGUMENT, *ARITHMETIC, *CHOICES, exp.Cast, exp.TryCast, exp.Array)
)
