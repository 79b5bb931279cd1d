"""CSV and Parquet tables, as people and spreadsheets save them."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from twin.errors import InputError, listing
from twin.io.files import PathLike, existing_file, read_text, staged_file

MAX_BYTES = 1_000_000_000
MAX_ROWS = 20_000_000
_TITLE_LINES = 50
_MOST_TIME_S = 1e11  # the year 5138, or 1973 in ms
_SEPARATORS = ",;\t| "
_BLANKS = ["", "nan", "na", "n/a", "#n/a", "#div/0!", "#value!", "null", "none", "-", "--", "–", "—"]
_UNIT_SCALES = {
    "m": {"cm": 1e-2, "mm": 1e-3, "ft": 0.3048},
    "s": {"ms": 1e-3, "us": 1e-6, "ns": 1e-9},
}
_FORMULA = r"[=+\-@\t\r]"


def tidy_name(name: object) -> str:
    """'Range (m)' and 'range_m' are one column."""
    return re.sub(r"[\W_]+", "_", str(name).lower()).strip("_")


def spellings(column: str) -> dict[str, float]:
    """The names under which a column may come, each with the factor that gives its unit."""
    stem, _, unit = column.rpartition("_")
    return {column: 1.0} | {f"{stem}_{other}": scale for other, scale in _UNIT_SCALES.get(unit, {}).items()}


@dataclass(frozen=True)
class Table:
    """Cells under tidied column names. For a text file the index is the line number."""

    cells: pd.DataFrame
    source: str
    decimal_comma: bool = False

    def has(self, *columns: str) -> bool:
        return all(spellings(column).keys() & set(self.cells) for column in columns)

    def require(self, *columns: str) -> None:
        missing = [column for column in columns if not self.has(column)]
        if missing:
            raise InputError(
                f"{self.source}: missing column {listing(missing)}; it has {listing(self.cells.columns, 12)}"
            )

    def text(self, column: str) -> pd.Series:
        cells = self._column(column)[0].astype("string").fillna("").str.strip()
        return cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True).astype(str)

    def numbers(self, column: str, *, complete: bool = False) -> np.ndarray:
        """The column in the unit that its name says. Blank cells are NaN, unless it must be `complete`."""
        cells, scale = self._column(column)
        values = self._parse_numbers(cells) * scale
        values[np.isinf(values)] = np.nan
        if complete:
            self._refuse(np.isnan(values), cells, "is needed in every row")
        return values

    def times(self, column: str) -> np.ndarray:
        """Seconds. Dates count from 1970, and times of day from midnight."""
        cells = self._column(column)[0]
        if pd.api.types.is_numeric_dtype(cells) or not re.search(
            r"\d:\d|\d[-/]\d+[-/]\d", str(cells.iloc[0])
        ):
            values = self.numbers(column, complete=True)
            stem = column.rpartition("_")[0]
            self._refuse(
                np.abs(values) > _MOST_TIME_S,
                cells,
                f"is too large: name the unit, as in {stem}_ms, {stem}_us or {stem}_ns",
            )
            return values
        if re.fullmatch(r"\d+:\d\d:\d\d([.,]\d+)?", str(cells.iloc[0]).strip()):
            seconds = pd.to_timedelta(
                cells.str.strip().str.replace(",", "."), errors="coerce"
            ).dt.total_seconds()
            seconds += 86400 * (seconds.diff() < -43200).cumsum()  # past midnight
        else:
            seconds = self._parse_dates(cells)
        self._refuse(seconds.isna().to_numpy(), cells, "is not a time")
        return np.array(seconds, float)

    def _column(self, column: str) -> tuple[pd.Series, float]:
        self.require(column)
        name, scale = next(item for item in spellings(column).items() if item[0] in self.cells)
        if list(self.cells).count(name) > 1:
            raise InputError(f"{self.source}: there are two columns named {name}")
        return self.cells[name], scale

    def _parse_numbers(self, cells: pd.Series) -> np.ndarray:
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(float, na_value=np.nan)
        if self.decimal_comma:
            self._refuse_thousands_points(cells)
        try:
            return pa.array(cells.mask(cells == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowException:
            text = cells.astype("string").fillna("").str.strip().str.replace("−", "-")
        unit = re.escape(str(cells.name).rpartition("_")[2])
        # The column's own unit after a number, and spaces between thousands.
        text = text.str.replace(rf"(?i)(\d)\s*{unit}$", r"\1", regex=True)
        text = text.str.replace("(\\d)[ \u00a0\u202f](\\d{3})\\b", r"\1\2", regex=True)
        commas = text.str.contains(",", regex=False)
        if commas.any():
            # 1,234 alone could be a thousand or a fraction; any other cell with a comma settles it.
            grouped = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
            points = text.str.contains(".", regex=False)
            if (commas & ~grouped).any() or (self.decimal_comma and not points.any()):
                self._refuse(
                    (points & ~commas).to_numpy(bool), cells, "has a point, but others have a decimal comma"
                )
                text = text.str.replace(".", "").str.replace(",", ".")
            elif points.any():
                text = text.str.replace(",", "")
            else:
                self._refuse(commas.to_numpy(bool), cells, "is ambiguous: write numbers with a decimal point")
        blank = text.str.lower().isin(_BLANKS)
        values = pd.to_numeric(text.mask(blank), errors="coerce").to_numpy(float, na_value=np.nan)
        self._refuse(np.isnan(values) & ~blank.to_numpy(bool), cells, "is not a number")
        return values

    def _refuse_thousands_points(self, cells: pd.Series) -> None:
        """Whole numbers such as 980 and 3.250 look like fractions, unless one of them is written without a point."""
        whole = cells.str.fullmatch(r"\s*[-+]?(0|[1-9]\d{0,2}(\.\d{3})*)?\s*")
        points = cells.str.contains(".", regex=False)
        if whole.all() and (~points & cells.str.contains(r"\d")).any():
            self._refuse(points.to_numpy(bool), cells, "is ambiguous: write numbers with no thousands point")

    def _parse_dates(self, cells: pd.Series) -> pd.Series:
        def seconds(**options: object) -> pd.Series:
            with warnings.catch_warnings(action="ignore"):
                dates = pd.to_datetime(cells, utc=True, errors="coerce", **options)
            dates = dates.where(dates.dt.year.between(1900, 2200))
            return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()

        iso = seconds(format="ISO8601")
        if iso.notna().iloc[0]:
            return iso
        day_first, month_first = seconds(dayfirst=True), seconds(dayfirst=False)
        if re.match(r"\s*\d{4}", str(cells.iloc[0])) or day_first.isna().sum() > month_first.isna().sum():
            return month_first
        if month_first.notna().all() and not re.match(r"\s*\d+\.\d+\.", str(cells.iloc[0])):
            self._refuse(
                (day_first != month_first).to_numpy(), cells, "is ambiguous: write dates as YYYY-MM-DD"
            )
        return day_first

    def _refuse(self, bad: np.ndarray, cells: pd.Series, cause: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            place = f"{self.cells.index.name} {cells.index[row]}"
            raise InputError(f"{self.source}, {place}: {cells.name} '{str(cells.iloc[row])[:40]}' {cause}")


def table_of(frame: pd.DataFrame, source: str) -> Table:
    if frame.empty:
        raise InputError(f"{source}: the table has no rows")
    rows = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Table(frame.rename(columns=tidy_name).set_axis(rows), source)


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def read_table(
    path: PathLike, expected: Collection[str] = (), *, names: Sequence[str] | None = None
) -> Table:
    """Read a table whose header holds some of the `expected` columns, or one with no header, by `names`."""
    path = existing_file(path, MAX_BYTES)
    if is_parquet(path):
        return _read_parquet(path)
    text = read_text(path, MAX_BYTES)
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows")
    skipped, separator, header = find_header(text, expected)
    first_line = skipped + (1 if names else 2)
    columns = list(names or header)
    try:
        with warnings.catch_warnings(action="ignore"):
            cells = pd.read_csv(
                io.StringIO("".join(itertools.islice(io.StringIO(text, newline=None), first_line - 1, None))),
                sep=r"\s+" if separator == " " else separator,
                names=range(len(columns) + 1),  # one spare, to tell a trailing separator from a shifted row
                index_col=False,
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + first_line - 1), str(error))
        raise InputError(f"{path}: {cause.rpartition('C error: ')[2].strip()}") from error
    cells.index = pd.RangeIndex(first_line, first_line + len(cells), name="line")
    leading = cells[0].str.strip()
    repeated_header = (leading != "") & (
        leading.str.lower() == str(_first_cell(text, skipped, separator)).lower()
    )
    cells = cells[
        (cells != "").any(axis=1) & ~leading.str.startswith("# ") & ~(repeated_header & (not names))
    ]
    spare = cells.pop(len(columns)) != ""
    if spare.any():
        raise InputError(f"{path}, line {spare.idxmax()}: more cells than the {len(columns)} columns")
    if len(cells) and _repeats_units(cells.iloc[0].tolist(), columns):
        cells = cells[1:]
    if cells.empty:
        raise InputError(f"{path}: the table has no rows")
    return Table(cells.set_axis(columns, axis=1), str(path), decimal_comma=separator == ";")


def _repeats_units(row: Sequence[str], columns: Sequence[str]) -> bool:
    """A row under the header that gives the units which the names already carry."""
    named = [(tidy_name(cell), name) for cell, name in zip(row, columns, strict=True) if "_" in name]
    return any(unit for unit, _ in named) and all(name.endswith(f"_{unit}") for unit, name in named if unit)


def _lines(text: str) -> list[str]:
    return [
        line.rstrip("\n")
        for line in itertools.islice(io.StringIO(text[:100_000], newline=None), _TITLE_LINES)
    ]


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])


def _first_cell(text: str, line: int, separator: str) -> str:
    return "".join(_split(_lines(text)[line], separator)[:1]).strip()


def find_header(text: str, expected: Collection[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the header, the separator, and the tidied column names."""
    wanted = {name for column in expected for name in spellings(column)}
    candidates = [
        (number, separator, [tidy_name(cell) for cell in _split(line, separator)])
        for number, line in enumerate(_lines(text))
        for separator in _SEPARATORS
    ]
    return max(
        candidates,
        key=lambda c: (
            len(wanted.intersection(c[2])),
            c[1] != " " and sum(map(bool, c[2])) > 1,
            -c[0],
            len(c[2]),
        ),
    )


def _read_parquet(path: Path) -> Table:
    try:
        if pq.read_metadata(path).num_rows > MAX_ROWS:
            raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows")
        return table_of(pq.read_table(path).to_pandas(ignore_metadata=True), str(path))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: damaged Parquet file: {error}") from error


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Parquet if the name ends so, else CSV in which no text can run as a spreadsheet formula."""
    with staged_file(path) as scratch:
        if scratch.suffix.lower() == ".parquet":
            frame.to_parquet(scratch, index=False)
            return
        guarded: Mapping[str, pd.Series] = {
            name: cells.astype("string").str.replace(f"^({_FORMULA})", r"'\1", regex=True)
            for name, cells in frame.items()
            if not pd.api.types.is_numeric_dtype(cells)
        }
        frame.assign(**guarded).to_csv(scratch, index=False, lineterminator="\n")
