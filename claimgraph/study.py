"""The public interface of a study. Its work is done by `claimgraph.operations`, in a subprocess."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from claimgraph.worker import Worker
from pipeline.utils.errors import ClaimgraphError

if TYPE_CHECKING:
    from networkx import MultiDiGraph
    from pandas import DataFrame


def _format_value(value: Any) -> bool | str | list[Any]:
    """Return `value` as the flag, argument or list of arguments that a command would get."""
    match value:
        case bool() | str():
            return value
        case float():
            return f"{Decimal(str(value)).normalize():f}"
        case date():
            return value.isoformat()
        case timedelta():
            return f"{value / timedelta(minutes=1):f}min"
        case Mapping():
            return [
                f"{name}={item}"
                for name in value
                for item in _format_field_values(name, value[name])
            ]
        case Iterable():
            return [*map(_format_value, value)]
    # A NumPy scalar is not an instance of bool.
    return _format_value(value.item()) if getattr(value, "dtype", None) == "bool" else str(value)


def _format_field_values(name: str, value: Any) -> list[Any]:
    formatted = _format_value(value)
    if formatted == []:
        raise ClaimgraphError(f"{name} is empty; give at least one value")
    items = formatted if isinstance(formatted, list) else [formatted]
    return [str(item).lower() if isinstance(item, bool) else item for item in items]


def _format_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _format_value(value) for name, value in options.items() if value is not None}


def _serialize_source(source: Any) -> str | bytes:
    """Return a path or URL as a string, and a data frame as JSON Lines."""
    if isinstance(source, str | os.PathLike):
        return os.path.expanduser(source)
    if not (hasattr(source, "columns") and hasattr(source, "to_json")):
        raise TypeError(f"a source is a path, a URL or a pandas DataFrame, not {type(source)}")
    if not source.columns.is_unique:
        raise ClaimgraphError("the data frame has several columns with the same name")
    index_names = [name for name in source.index.names if name and name not in source.columns]
    json_lines: str = source.reset_index(index_names).to_json(
        orient="records", lines=True, date_format="iso", double_precision=15, default_handler=str
    )
    return json_lines.encode()


class Study:
    """A store of posts and claims, from `open_study`. Threads may share it.

    Keyword arguments are the options of the corresponding command, with `_` for `-`.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._idle_workers: list[Worker] = []

    def __repr__(self) -> str:
        return f"<Study {self._environment['CLAIMGRAPH_HOME']}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Study, (self._environment,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the store's files and the cached queries. A later call opens them again."""
        with suppress(IndexError):
            while True:
                self._idle_workers.pop().stop()

    def _acquire_worker(self) -> Worker:
        with suppress(IndexError):
            while True:
                if (worker := self._idle_workers.pop()).is_usable:
                    return worker
        return Worker(self._environment)

    def _run_operation(self, name: str, *arguments: object) -> Any:
        worker = self._acquire_worker()
        try:
            return worker.run_operation(name, *arguments)
        finally:
            self._idle_workers.append(worker)

    def ingest(
        self, *sources: str | os.PathLike[str] | DataFrame, **options: Any
    ) -> dict[str, int]:
        """Add the posts of files, directories, index URLs or data frames, as `ingest` does.

        Return the counts of records by outcome, such as `read`, `added` and `rejected`.
        """
        arguments = [*map(_serialize_source, sources)], _format_options(options)
        # A new process has the current directory and credentials, and frees the models on exit.
        worker = Worker(self._environment)
        try:
            counts: dict[str, int] = worker.run_operation("ingest", *arguments)
        finally:
            worker.stop()
        return counts

    def get_table(self, name: str = "claims", **filters: Any) -> DataFrame:
        """Return the table that `export --table NAME` writes under `filters`.

        Authors and post text are left out unless `with_authors` or `with_text` is true.
        """
        return self._run_operation("get_table", name, _format_options(filters))

    def list_stories(
        self, match: str | None = None, *, contested: bool = False, **filters: Any
    ) -> DataFrame:
        """Return the stories by rank, or those about the claim `match`, best match first.

        A label quotes a post only if `with_text` is true.
        """
        return self._run_operation("list_stories", match, contested, _format_options(filters))

    def contrast(self, by: str, **options: Any) -> DataFrame:
        """Return the stories, claims and entities that distinguish groups, as `contrast` does."""
        return self._run_operation("compare_groups", _format_options(options | {"by": by}))

    def to_networkx(self, **filters: Any) -> MultiDiGraph:
        """Return the graph under `filters`, keyed by the ids of the `nodes` and `claims` tables."""
        return self._run_operation("build_graph", _format_options(filters))


def open_study(
    directory: str | os.PathLike[str], *, create: bool = False, database_url: str | None = None
) -> Study:
    """Open the study in `directory`, as `--home` does. It must exist unless `create` is true.

    With `database_url`, the store is that PostgreSQL database instead of a file in `directory`.
    """
    data_directory = Path(directory).expanduser().resolve()
    study = Study({"CLAIMGRAPH_HOME": str(data_directory), "DATABASE_URL": database_url or ""})
    try:
        study._run_operation("open_store", create)
    except ClaimgraphError:
        study.close()
        raise
    return study
