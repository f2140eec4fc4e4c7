"""Infer the type of a text column, and parse its numbers, dates, durations or booleans."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from entrospace.arrays import Ints
from entrospace.errors import InputError

# Tokens that are missing values in every column of a file.
NA_TOKENS = (
    *("", "<NA>", "NaN", "nan", "NaT", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!"),
    *("#REF!", "#NAME?"),
)
# Also valid levels (NA for North America): missing in text only if a numeric column has them.
NA_ABBREVIATIONS = ("NA", "N/A", "n/a", "N/a", "na", "n.a.", "N.A.", "NAN", "NULL", "null", "Null")
# Missing values among numbers or dates, and levels in a text column.
NA_PLACEHOLDERS = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "None", "none", "missing")

AMBIGUOUS_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GRAMMARS = {
    mark: rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:(?:{groups}\d{{2}})*{groups}\d{{3}})+|\d+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    for mark, groups in ((".", "[, ']"), (",", "[. ']"))
}
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹]|EUR |USD |GBP |CHF "
# In the syntax of Arrow's RE2. `_UNIT` is separate, since Unicode classes slow down captures.
_UNIT = r" ?(?:[%$€£¥₹]|[°\pL][\pL\pN_/]{0,7})"
_AMOUNT = (
    rf"^(?P<sign>[-+(]?)(?P<before>{_CURRENCY})? ?(?P<digits>[-+]?[.,]?\d(?:[\d.,' ]*\d)?\.?"
    r"(?:[eE][-+]?\d+)?)(?P<minus>-?)(?P<after> ?[^\d.,() -][^() ]*)?(?P<close>\)?)$"
)
_DIGIT_OR_INFINITY = re.compile(r"\d|^.?[Ii]nf")
_INFINITE = r"[-+]?(?i:inf|infinity)"
_TIME = r"(?P<time>(?:,? \d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)?)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(
    rf"^(?:(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)"
    rf"|(?P<named>\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? |{_MONTH} (?=\d{{4}})))"
    rf"(?P<year>\d{{4}}|\d\d){_TIME}$",
    re.IGNORECASE,
)
# A value beyond a limit of detection, such as `<0.3`, `>= 100` or `<LOD`.
CENSORED = re.compile(r"^([<>]=?|[≤≥]) ?(?=[-+.,$€£]?\d|(?i:L?LO[DQR]|M?DL|RL)$)")
_LEADING_ZERO = re.compile(r"0\d[\d.,]*")
# The default window of two-digit years starts here, as in Excel.
DEFAULT_CENTURY = 1930
# The window of POSIX starts here, so the two conventions disagree on the years 30 to 68.
_POSIX_CENTURY = 1969
# More unique numbers than this make a column numeric, however many rows are invalid.
_MIN_UNIQUE_NUMBERS = 20
Tokens = Any  # a pandas Series of unique strings


@dataclass(frozen=True)
class Conventions:
    """Options that resolve ambiguous cells; see `read_table`."""

    decimal: str | None = "."
    day_first: bool | None = None
    century: int | None = None
    missing: tuple[str, ...] | None = None


class AmbiguousCellError(InputError):
    """A token, at `index` among the unique ones, has two valid interpretations."""

    def __init__(self, index: Any, ambiguity: str, remedy: str) -> None:
        super().__init__(ambiguity, remedy)
        self.index, self.ambiguity, self.remedy = index, ambiguity, remedy


class AmbiguousDurationError(AmbiguousCellError):
    """A duration has two readings. No option settles it, so only its column is unusable."""


def parse_missing_codes(missing: Sequence[str] | None) -> list[float]:
    """Return the numeric entries of `missing` as floats."""
    numbers = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce")
    return [float(number) for number in numbers.dropna()]


def describe_assumption(tokens: Tokens, values: Tokens, conventions: Conventions) -> str | None:
    """Describe what `infer` assumed to obtain `values` from `tokens`, if anything."""
    tokens = tokens[values.index]
    if values.dtype.kind == "M" and conventions.century is None:
        if (tokens[:1000].str.extract(_YEAR_LAST)["year"].str.len() == 2).any():
            years = f"{values.min().year} to {values.max().year}"
            return f"two-digit years were read as {years}; --century sets another century"
    elif values.dtype.kind in "iuf" and len(censored := _select_censored(tokens)):
        return f"cells such as {censored.iloc[0]!r} were read as its lowest or highest value"
    return None


def _select_matches(tokens: Tokens, initials: str, match: Callable[[str], object]) -> Tokens:
    """Select the tokens that `match`, calling it only on those that start with an initial."""
    candidates = tokens[np.isin(tokens.to_numpy(object).astype("U1"), list(initials))]
    return candidates[np.array([bool(match(token)) for token in candidates], dtype=bool)]


def _select_censored(tokens: Tokens) -> Tokens:
    return _select_matches(tokens, "<>≤≥", CENSORED.match)


def select_padded_codes(tokens: Tokens) -> Tokens:
    """Select the numbers that have a leading zero."""
    return _select_matches(tokens, "0", _LEADING_ZERO.fullmatch)


def detect_decimal_mark(cells: Any) -> str | None:
    """Return the decimal mark under which more of the Arrow strings parse, or None for a tie."""
    point, comma = (
        pc.sum(pc.match_substring_regex(cells, f"^(?:{_GRAMMARS[mark]})$")).as_py() for mark in ".,"
    )
    return None if point == comma else "." if point > comma else ","


def infer_column(
    tokens: Tokens, counts: Ints, conventions: Conventions
) -> tuple[pd.Series[Any], Tokens] | None:
    """Parse unique `tokens` as their majority type. Return (values, invalid), or None for text.

    `counts` has each token's frequency. Both results keep the index; other tokens are missing.
    """
    missing = [*NA_TOKENS, *NA_ABBREVIATIONS, *NA_PLACEHOLDERS, *(conventions.missing or ())]
    present = tokens[~tokens.isin(missing)]
    if 0 < len(present) <= 6 and present.str.lower().isin(["true", "false"]).all():
        return (present.str.lower() == "true").astype("boolean"), present[:0]
    has_digits = any(map(_DIGIT_OR_INFINITY.search, present))
    for parse in (_parse_dates, _parse_numbers, _parse_durations) if has_digits else ():
        # A subsample rules a type out, which matters for millions of identifiers.
        if len(present) > 2000 and not len(parse(present[:: len(present) // 1000], None)):
            continue
        values = parse(present, conventions)
        invalid = present.drop(values.index)
        is_majority = counts[values.index].sum() > counts[invalid.index].sum()
        if is_majority or len(values) > max(len(invalid), _MIN_UNIQUE_NUMBERS):
            return values, invalid
    return None


def _parse_numbers(tokens: Tokens, conventions: Conventions | None) -> Tokens:
    """Parse the numbers among `tokens`. A leading zero makes all of them codes.

    Values below a limit tie one step below all others, and those above a limit one step above.
    """
    if len(select_padded_codes(tokens)):
        return pd.Series(dtype=float)
    censored = _select_censored(tokens)
    if not len(censored):
        return _parse_uncensored_numbers(tokens, conventions)
    limits = tokens.str.replace(CENSORED, "", regex=True)
    numbers = _parse_uncensored_numbers(limits, conventions).astype(float)
    measured = numbers.drop(censored.index, errors="ignore")
    known = numbers[np.isfinite(numbers)]
    known = known[~known.isin(parse_missing_codes(conventions.missing if conventions else None))]
    if not len(measured) or not len(known):
        return measured
    censored = censored[censored.index.isin(numbers.index) | ~censored.str.contains(r"\d")]
    decimals = next((n for n in range(12) if (known.round(n) == known).all()), 12)
    low, high = np.round([known.min() - 10.0**-decimals, known.max() + 10.0**-decimals], decimals)
    bounds = np.where(censored.str.match("[<≤]"), low, high)
    return pd.concat([measured, pd.Series(bounds, censored.index)])


def _parse_uncensored_numbers(tokens: Tokens, conventions: Conventions | None) -> Tokens:
    """Parse plain numbers. A unit is stripped only if every nonzero value has it."""
    # Arrow's regular expressions are vectorized, but it rejects lone surrogates.
    cells = pa.array([token.encode(errors="replace") for token in tokens], pa.large_string())
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    normalized = pd.Series(pd.array(cells, dtype="str"), tokens.index)
    matches = pc.extract_regex(cells, _AMOUNT)
    parts = pa.table(matches.flatten(), matches.type.names).to_pandas().set_axis(tokens.index)
    parts = parts[parts["after"].str.fullmatch(f"(?:{_UNIT})?")]
    units = parts["before"] + "|" + parts["after"].str.strip()
    is_zero = normalized[parts.index] == "0"
    unique_units = units[~is_zero].unique()
    has_unit = is_zero | (units == (unique_units[0] if len(unique_units) == 1 else "|"))
    parts = parts[has_unit & ((parts["sign"] == "(") == (parts["close"] == ")"))]
    is_negative = parts["sign"].isin(["-", "("]) | (parts["minus"] == "-")
    signed = parts["digits"].mask(is_negative, "-" + parts["digits"])
    point, comma = (signed.str.fullmatch(_GRAMMARS[mark]) for mark in ".,")
    decimal = conventions.decimal if conventions else "."
    if point.sum() != comma.sum():
        decimal = "." if point.sum() > comma.sum() else ","
    elif decimal is None and (ambiguous := signed.str.fullmatch(AMBIGUOUS_DECIMAL.pattern)).any():
        remedy = "specify the decimal mark (--decimal . or --decimal ,)"
        raise AmbiguousCellError(ambiguous.idxmax(), "may have decimals or thousands", remedy)
    if decimal == ",":
        standard = signed[comma].str.replace(r"[. ']", "", regex=True).str.replace(",", ".")
    else:
        standard = signed[point].str.replace(r"[, ']", "", regex=True)
    standard = pd.concat([standard, normalized[normalized.str.fullmatch(_INFINITE)]])
    standard.index = standard.index.astype(np.intp)
    # 64-bit integers stay exact. pandas' parser of floats is not exact in the last bit.
    if standard.str.fullmatch(r"[-+]?\d+").all():
        numbers = pd.to_numeric(standard.astype(object), errors="coerce")
        if numbers.dtype.kind in "iu":
            return numbers.convert_dtypes()
    return pd.Series(standard.to_numpy(object).astype(float), standard.index)


def _parse_dates(tokens: Tokens, conventions: Conventions | None) -> Tokens:
    """Parse the dates among `tokens`, in UTC if any has a time zone."""

    def parse_timestamps(texts: Tokens, spec: str = "mixed") -> Tokens:
        return pd.to_datetime(pd.Series(texts), format=spec, errors="coerce", utc=True).dropna()

    # Months count only if all are: 2009-10 among 2019-20 is a season.
    monthly = tokens.str.fullmatch(r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])").all()
    iso = parse_timestamps(tokens[monthly | tokens.str.match(r"\d{4}-\d\d-\d\d")], "ISO8601")
    rest = tokens.drop(iso.index)
    parsed = [iso, parse_timestamps(rest[rest.str.fullmatch(_YEAR_FIRST)])]
    parts = rest.str.extract(_YEAR_LAST).dropna(subset="year")
    version = (parts["mark"] == ".") & (parts["year"].str.len() + parts["first"].str.len() == 3)
    if len(parts := parts[~version]) and conventions is None:
        return parts["year"]
    if len(parts) and conventions:
        year = _expand_years(parts["year"], conventions.century)
        parsed.append(parse_timestamps((parts["named"] + year + parts["time"]).dropna()))
        parts = parts.assign(year=year).dropna(subset="mark")
        days, months = (
            parse_timestamps(iso_like[parts[month].astype(int).between(1, 12)])
            for day, month in (("first", "second"), ("second", "first"))
            for iso_like in [parts["year"] + "-" + parts[month] + "-" + parts[day] + parts["time"]]
        )
        day_first = conventions.day_first
        if day_first is None and len(days) != len(months):
            day_first = len(days) > len(months)
        elif day_first is None and (parts["mark"] != ".").any() and not days.equals(months):
            index = (parts["first"].astype(int) != parts["second"].astype(int)).idxmax()
            remedy = "specify the order (--day-first or --month-first)"
            raise AmbiguousCellError(index, "may start with the day or the month", remedy)
        parsed.append(months if day_first is False else days)
    dates = pd.concat([part for part in parsed if len(part)] or [iso])
    zoned = tokens[iso.index].str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d)").any()
    return dates if zoned else dates.dt.tz_localize(None)


def _expand_years(years: Tokens, century: int | None) -> Tokens:
    """Map two-digit years to the 100 years that start at `century`.

    The default is `DEFAULT_CENTURY`, provided that it keeps the years closest together, and that
    POSIX agrees on at least one of them, which then fixes the century of the others.
    """
    short = years[years.str.len() == 2].astype(int)
    first = century or DEFAULT_CENTURY
    full = first + (short - first) % 100
    if century is None and len(full):
        max_spacing = np.diff(np.unique(full), prepend=full.min()).max()
        is_split = 100 - (full.max() - full.min()) < max(max_spacing, 5)
        if is_split or full.max() < _POSIX_CENTURY:
            remedy = "specify the earliest possible year (such as --century 1930 or --century 2000)"
            raise AmbiguousCellError(full.idxmin(), "may be in either century", remedy)
    return years.where(years.str.len() == 4, full.astype(str).astype(object))


def _parse_durations(tokens: Tokens, conventions: Conventions | None) -> Tokens:
    """Parse the durations among `tokens`. Without other forms, `a:bb` is hours and minutes."""
    times = tokens[tokens.str.fullmatch(r"-?\d{1,6}:[0-5]\d(?::[0-5]\d)?(?:\.\d+)?")]
    is_short = times.str.count(":") == 1
    short, full = times[is_short], pd.to_timedelta(times[~is_short])
    if not len(short):
        return full
    has_fraction = short.str.contains(".", regex=False).any()
    parts = short.str.lstrip("-").str.split(":", expand=True).astype(float)
    sign = np.where(short.str.startswith("-"), -1, 1)
    as_minutes = pd.to_timedelta((sign * (parts[0] * 60 + parts[1]) * 1e6).round(), unit="us")
    as_hours = as_minutes * 60
    in_minutes = has_fraction
    if len(full) and not has_fraction and conventions:
        # A stopwatch omits zero hours, so its two forms meet at one hour.
        fits_minutes = as_minutes.max() < pd.Timedelta(hours=1) <= full.min()
        fits_hours = as_hours.min() <= full.max()
        if fits_minutes and not fits_hours and as_hours.max() >= pd.Timedelta(days=1):
            in_minutes = True
        elif fits_minutes or not fits_hours:
            ambiguity = "is ambiguous beside h:mm:ss: it may be hours:minutes or minutes:seconds"
            raise AmbiguousDurationError(short.index[0], ambiguity, "write all as h:mm:ss")
    return pd.concat([full, as_minutes if in_minutes else as_hours]).dt.as_unit("us")


def format_duration(seconds: float) -> str:
    """Format `seconds` as h:mm:ss.

    >>> format_duration(90_000), format_duration(-1.5)
    ('25:00:00', '-0:00:01.5')
    """
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    text = f"{'-' * bool(seconds < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:09.6f}"
    return text.rstrip("0").rstrip(".")
