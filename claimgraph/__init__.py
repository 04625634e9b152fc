"""The Python API: `extract` for texts, and `open_study` for a stored collection of posts."""

from typing import TYPE_CHECKING, Any

from claimgraph.study import Study, open_study
from pipeline.utils.errors import ClaimgraphError

if TYPE_CHECKING:
    from pipeline.extraction import extract

__all__ = ["ClaimgraphError", "Study", "extract", "open_study"]


def __getattr__(name: str) -> Any:
    if name != "extract":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pipeline.extraction import extract  # slow to import

    return extract


def __dir__() -> list[str]:
    return __all__
