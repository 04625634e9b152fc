"""The parts of refresh stages that need no database, which a run's workers can compute."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

# It has the signature and the result of `map`.
type TaskMapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_mapper: ContextVar[TaskMapper] = ContextVar("task mapper", default=map)


def use_task_mapper(mapper: TaskMapper) -> AbstractContextManager[object]:
    return _mapper.set(mapper)


def map_tasks[Input, Result](
    function: Callable[[Input], Result], inputs: Iterable[Input]
) -> Iterator[Result]:
    """Return `map(function, inputs)`. `function` must be importable without Django."""
    return _mapper.get()(function, inputs)
