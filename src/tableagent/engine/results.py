"""Values as users read them."""

from __future__ import annotations

import datetime
import math
from decimal import Decimal


def plain(value: object) -> str:
    """A computed value written plainly: 7, 7.45, 2024-03-01, 1:02:10, true."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if math.isfinite(value):
            # The last digits of a double are noise: 0.1 + 0.2 should read 0.3.
            return plain(Decimal(repr(value) if value.is_integer() else f"{value:.15g}"))
        case Decimal():
            digits = format(value, "f") if value else "0"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case datetime.timedelta():
            return _clock(value)
        case list() | tuple():
            return ", ".join(plain(item) for item in value if item is not None)
    return str(value)


def _clock(span: datetime.timedelta) -> str:
    minutes, seconds = divmod(abs(span), datetime.timedelta(minutes=1))
    fraction = f".{seconds.microseconds:06}".rstrip("0").rstrip(".")
    sign = "-" if span < datetime.timedelta() else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds.seconds:02}{fraction}"
