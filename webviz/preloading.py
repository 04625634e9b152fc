"""A background thread that refills the in-memory indexes after the store has changed."""

import logging
import sqlite3
import time
from threading import Event, Thread

from django.core.signals import request_finished
from django.db import DatabaseError, close_old_connections

from pipeline.graph.cache import get_database_version
from pipeline.graph.column_tables import get_preloaded_store, preload_store
from pipeline.graph.contested import get_contested_ids
from pipeline.graph.filters import Selection
from pipeline.graph.querysets import list_claim_summaries
from pipeline.graph.ranking import get_informativeness_scores
from pipeline.graph.search import search_claims
from pipeline.graph.story_events import list_events
from pipeline.graph.story_search import match_stories

# The store must be unchanged for this long. It also lets the first page load first.
_MIN_IDLE_SECONDS = 2.0
# Graphs under any filter draw mostly from the leading claims.
_SCORED_CLAIM_COUNT = 5000
_log = logging.getLogger("pipeline.preloading")


def _preload_informativeness() -> None:
    claims = list_claim_summaries(Selection(top=_SCORED_CLAIM_COUNT), None)
    get_informativeness_scores([claim.id for claim in claims])


def preload_caches() -> None:
    """Build what requests of any kind share, unless the store is too large or changes."""
    preload_store()
    for load in (
        lambda: list_events(Selection()),
        get_contested_ids,
        lambda: search_claims("index"),
        lambda: match_stories("index"),
        _preload_informativeness,
    ):
        if get_preloaded_store():
            load()


def _preload_on_demand(demand: Event) -> None:
    loaded_version, idle_seconds = None, _MIN_IDLE_SECONDS
    while demand.wait():
        demand.clear()
        try:
            close_old_connections()
            if (version := get_database_version()) != loaded_version:
                time.sleep(idle_seconds)
                if get_database_version() == version:
                    start_time = time.monotonic()
                    preload_caches()
                    loaded_version = version
                    # After a wasted load, wait longer, so as to leave the CPU to the writer.
                    is_wasted = get_database_version() != version
                    idle_seconds = _MIN_IDLE_SECONDS + is_wasted * (time.monotonic() - start_time)
        except (DatabaseError, sqlite3.Error, OSError) as error:
            # Requests report the error themselves, and work without the indexes.
            _log.debug("preloading failed: %s", error)
        time.sleep(_MIN_IDLE_SECONDS)


def start_preloading() -> None:
    """Preload now, and after each later change once a request shows that the server is in use."""
    demand = Event()
    demand.set()
    request_finished.connect(lambda **_: demand.set(), weak=False)
    Thread(target=_preload_on_demand, args=(demand,), daemon=True).start()
