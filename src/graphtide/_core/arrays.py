"""Names for arrays, by what they hold."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.signedinteger[Any]]  # Row numbers of nodes, or positions in another array.
Starts = NDArray[np.signedinteger[Any]]  # Where each row's entries begin, as in a CSR matrix.
Labels = NDArray[np.signedinteger[Any]]  # The cluster, component or role of each item.
Counts = NDArray[np.signedinteger[Any]]
Keys = NDArray[np.integer[Any]]  # Hashes, random states, and pairs packed into one number.

Vectors = NDArray[np.floating[Any]]  # One vector in each row.
Matrix = NDArray[np.floating[Any]]  # Parameters, and other dense operators.
Weights = NDArray[np.floating[Any]]  # One for each edge, or for each node.
Times = NDArray[np.floating[Any]]  # NaN where there is none.
Values = NDArray[np.floating[Any]]  # One number for each item: a score, a mass, a confidence.

Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Strings = NDArray[np.object_]
Records = NDArray[np.void]  # Rows with named fields.

# For a function that returns the kind of array that it is given.
AnyArray = TypeVar("AnyArray", bound=NDArray[np.generic])
