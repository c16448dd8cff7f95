"""Tables as people save them: CSV and its relatives, Excel and Stata."""

from jaxsim.tables.cells import row_error, to_labels, to_numbers
from jaxsim.tables.edges import read_edges
from jaxsim.tables.reading import ENCODING, Source, read_table
from jaxsim.tables.writing import write_table

__all__ = [
    "ENCODING",
    "Source",
    "read_edges",
    "read_table",
    "row_error",
    "to_labels",
    "to_numbers",
    "write_table",
]
