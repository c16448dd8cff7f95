"""Text in a sweep's CSV. An apostrophe goes first where a spreadsheet would run it, or a reader change it."""

import re

import numpy as np
import pandas as pd

from jaxsim.tables import row_error, to_labels

_FORMULA_OR_ESCAPED = re.compile(r"\s*[=+\-@']")
_NUMBER_OR_FLAG = re.compile(r"(?i)\s*([-+−]?[.,]?\d[\d.,/ e+-]*|true|false|[-+]?inf(inity)?)\s*")


def escaped(table: pd.DataFrame) -> pd.DataFrame:
    for name in table.select_dtypes(exclude=["number", "bool"]):
        distinct = [cell for cell in table[name].unique() if isinstance(cell, str)]
        plainly_read = to_labels(pd.DataFrame({"text": distinct}), "text")
        changes = {
            text: f"'{text}"
            for text, read in zip(distinct, plainly_read, strict=True)
            if read != text or _FORMULA_OR_ESCAPED.match(text) or _NUMBER_OR_FLAG.fullmatch(text)
        }
        table[name] = table[name].map(changes).astype(object).fillna(table[name]) if changes else table[name]
    return table.rename(columns=lambda name: f"'{name}" if _FORMULA_OR_ESCAPED.match(str(name)) else name)


def is_text(column: pd.Series) -> bool:
    """A column with any bare number holds numbers, so that a slip in it is refused."""
    if column.dtype.kind != "O":
        return False
    cells = column.dropna().unique()
    return not any(_NUMBER_OR_FLAG.fullmatch(str(cell)) for cell in cells) and bool(
        to_labels(pd.DataFrame({"text": cells}), "text").notna().any()
    )


def restored(table: pd.DataFrame, name: str) -> np.ndarray:
    cells = table[name].astype(str)
    texts = cells.str[1:].where(cells.str.startswith("'"), np.asarray(to_labels(table, name), object))
    if (is_empty := texts.isna().to_numpy()).any():
        raise row_error(table, is_empty.argmax(), f"{name} is empty")
    return np.array(texts.tolist())
