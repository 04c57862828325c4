"""Import these from their own modules."""

from graphtide._core.errors import listed, shown
from graphtide.io.table import Table

__all__ = ["Table", "listed", "shown"]
