"""Transfer of a whole column as one string, to avoid per-row overhead in Python."""

from typing import Any

import numpy as np
from django.db.models import Q, QuerySet, StringAgg, TextField, Value
from django.db.models.functions import Cast
from numpy.typing import NDArray

IntArray = NDArray[np.int64]


def concatenate_column(column: Any, separator: str = ",", *, filter: Q | None = None) -> StringAgg:
    """Return an aggregate that joins the values of `column` with `separator`.

    All aggregates of one query receive the rows in the same order.
    """
    return StringAgg(Cast(column, TextField()), Value(separator), filter=filter)


def parse_int_array(text: str | None) -> IntArray:
    return np.fromstring(text or "", np.int64, sep=",")


def fetch_int_columns(rows: QuerySet[Any], *columns: Any) -> list[IntArray]:
    """Return an array for each of `columns`, which are field names or expressions without nulls."""
    aggregates = {f"column{i}": concatenate_column(column) for i, column in enumerate(columns)}
    return [*map(parse_int_array, rows.aggregate(**aggregates).values())]
