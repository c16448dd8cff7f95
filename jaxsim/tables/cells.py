"""From a column's cells to numbers or labels. Each distinct spelling is read once."""

import math
import re
import unicodedata

import numpy as np
import pandas as pd

from jaxsim.errors import InputError

ROUND = "*"  # the column of round numbers, in a table that had a column for each round
# What a workbook's cell is read as when its formula has no value. It must not pass for an empty cell.
FAILED, UNCALCULATED = "#ERROR", "#UNCALCULATED"
_NO_VALUE = {
    FAILED: "a formula that failed",
    UNCALCULATED: "a formula that was never calculated; recalculate the file in a spreadsheet and save it",
}
# As R, Stata, Excel, pandas and databases write a missing value.
_MISSING = re.compile(r"|NA|<NA>|#?N/A|n/a|NaN|nan|NULL|null|\.[a-z]?")
_WORDS = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)")
_GROUPED = re.compile(r"[+-]?\d{1,3}([ .,']\d{3})+([.,]\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def row_error(table: pd.DataFrame, position: int | np.integer, cause: str) -> InputError:
    """The error for the row at this position of a table from `read_table`."""
    place = f"row {table.index[position]}"
    if ROUND in table:
        place += f", round {table[ROUND].iloc[position]}"
    return InputError(f"{table.attrs.get('origin', 'the table')}, {place}: {cause}")


def is_numeral(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip().lower().replace(",", ".")))


def to_numbers(table: pd.DataFrame, name: str, *, flags: bool = True) -> np.ndarray:
    """One column as float64, with NaN for an empty cell. `flags` lets true and false stand for 1 and 0.

    >>> to_numbers(pd.DataFrame({"x": ["0,5", "1/4", "", "inf", "TRUE"]}), "x").tolist()
    [0.5, 0.25, nan, inf, 1.0]
    """
    column = table[name]
    if column.dtype == np.float64 or column.dtype.kind in ("iub" if flags else "iu"):
        return column.to_numpy(float, na_value=np.nan)
    codes, cells = _distinct(table, name)
    texts = [_text(cell).replace("−", "-") for cell in cells]

    def refusal(index: int, cause: str) -> InputError:
        return row_error(table, np.argmax(codes == index), f"{name} is {texts[index][:60]!r}, {cause}")

    numbers = np.full(len(cells) + 1, np.nan)  # an empty cell has the code −1
    for index, text in enumerate(texts):
        if not _MISSING.fullmatch(text):
            numbers[index] = _number(text.lower(), flags)
            if math.isnan(numbers[index]):
                hint = "; write it without thousands separators" * bool(_GROUPED.fullmatch(text))
                raise refusal(index, f"which is not a number{hint}")

    # 1,250 is a decimal only if the file's delimiter or another cell shows that commas are decimal marks.
    typed = {index: text for index, text in enumerate(texts) if isinstance(cells[index], str)}
    marked = {
        mark: [i for i, text in typed.items() if mark in text and not np.isnan(numbers[i])] for mark in ".,"
    }
    shown = {mark for mark in ".," if any(not _MAY_BE_THOUSANDS.fullmatch(texts[i]) for i in marked[mark])}
    for mark, indices in marked.items():
        if indices and mark not in (shown or {"," if table.attrs.get("comma_locale") else "."}):
            whole = texts[indices[0]].replace(mark, "")
            raise refusal(
                indices[0], f"which may be a decimal or thousands; write {texts[indices[0]]}0 or {whole}"
            )
    return numbers[codes]


def to_labels(table: pd.DataFrame, name: str) -> pd.Categorical:
    """One column as trimmed text, missing where a cell is empty. 3 and 3.0 are one label.

    >>> list(to_labels(pd.DataFrame({"x": [" a", 3.0, "3", "NA"]}), "x"))
    ['a', '3', '3', nan]
    """
    codes, cells = _distinct(table, name)
    texts = [re.sub(r"^(\d+)[.,]0$", r"\1", _text(cell)) for cell in cells]
    labels = np.array([None if _MISSING.fullmatch(text) else text for text in [*texts, ""]], object)
    merged, distinct = pd.factorize(labels)
    return pd.Categorical.from_codes(merged[codes], distinct)


def _distinct(table: pd.DataFrame, name: str) -> tuple[np.ndarray, list[object]]:
    codes, cells = pd.factorize(table[name])
    for mark, cause in _NO_VALUE.items():
        if mark in cells:
            raise row_error(table, np.argmax(codes == cells.get_loc(mark)), f"{name} is {cause}")
    # Iterating over NumPy's own scalars prints a float32 0.1 as 0.1.
    return codes, list(cells.to_numpy())


def _text(cell: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(cell)).replace("\u200b", "").split())


def _number(text: str, flags: bool) -> float:
    """NaN for a text that is no number."""
    if flags and text in _WORDS:
        return _WORDS[text]
    parts = [part.strip() for part in text.replace(",", ".").split("/")]
    if len(parts) > 2 or not all(map(_NUMBER.fullmatch, parts)):
        return math.nan
    numerator, denominator = map(float, [*parts, "1"][:2])
    return numerator / denominator if denominator else math.nan
