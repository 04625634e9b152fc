"""The `id__among=ids` lookup: `__in` for any number of integers, bound as one parameter."""

from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import models
from msgspec import json


class IntegerInLookup(models.Lookup):
    lookup_name, prepare_rhs = "among", False

    def get_prep_lookup(self) -> str:
        """Return the ids separated by commas, as in both a JSON and a PostgreSQL array."""
        return json.encode(list(self.rhs)).decode()[1:-1]

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        if not self.rhs:
            raise EmptyResultSet
        column, parameters = self.process_lhs(compiler, connection)
        if connection.vendor == "sqlite":
            return f"{column} IN (SELECT value FROM json_each(%s))", (*parameters, f"[{self.rhs}]")
        return f"{column} = ANY(%s::bigint[])", (*parameters, f"{{{self.rhs}}}")


models.IntegerField.register_lookup(IntegerInLookup)
models.ForeignKey.register_lookup(IntegerInLookup)
