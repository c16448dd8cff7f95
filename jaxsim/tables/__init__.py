"""Tables and networks as people save them."""

from jaxsim.tables.cells import row_error, to_labels, to_numbers
from jaxsim.tables.opening import ENCODING
from jaxsim.tables.reading import Source, read_table
from jaxsim.tables.writing import write_table

__all__ = ["ENCODING", "Source", "read_table", "row_error", "to_labels", "to_numbers", "write_table"]
