"""Formats numbers for pages and the terminal."""

MISSING = "–"


def format_number(value: float | None, digits: int = 0, sign: str = "") -> str:
    """Use thousands separators and the Unicode minus sign. None becomes MISSING."""
    return MISSING if value is None else f"{value:{sign}z,.{digits}f}".replace("-", "−")


def format_signed(value: float | None, digits: int = 0) -> str:
    return format_number(value, digits, "+")


def format_correlation(value: float | None, digits: int = 2) -> str:
    """Add digits where `digits` would round a value to zero, because its sign decides a verdict."""
    while value and not round(value, digits) and digits < 6:
        digits += 1
    return format_signed(value, digits)


def format_percent(value: float | None, digits: int = 0) -> str:
    return MISSING if value is None else f"{format_number(100 * value, digits)}%"


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
