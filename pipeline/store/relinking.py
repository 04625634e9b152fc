"""Repeats entity linking on stored texts. It uses their stored mentions, and needs no parser."""

from collections.abc import Callable, Collection, Iterator
from itertools import batched

from django.conf import settings
from msgspec.structs import replace

from pipeline.kb.paths import find_custom_index
from pipeline.kb.sparql_cache import SparqlCache
from pipeline.linking.linker import Linker
from pipeline.models import Text
from pipeline.schema.stored_analysis import decode_analysis, encode_analysis
from pipeline.store import bulk
from pipeline.store.database import get_setting, write_transaction
from pipeline.store.derivation import FIRST_PERSON
from pipeline.store.refresh import refresh_stale_rows
from pipeline.utils.batching import QUERY_BATCH_SIZE


def relink_texts(
    text_ids: Collection[int],
    sparql_cache: SparqlCache,
    on_progress: Callable[[int], object] = lambda _: None,
) -> int:
    """Link the mentions of `text_ids` again. Return the number of texts that changed."""
    linker = Linker(find_custom_index(settings.DATA_HOME), sparql_cache.get_candidate)
    changed_count = 0
    for batch in batched(text_ids, QUERY_BATCH_SIZE, strict=False):
        with write_transaction():
            changed_rows = [*_generate_changed_rows(batch, linker)]
            bulk.update_rows(Text, ("serialized_analysis", "is_stale"), changed_rows)
        changed_count += len(changed_rows)
        on_progress(len(batch))
    refresh_stale_rows()
    return changed_count


def _generate_changed_rows(text_ids: Collection[int], linker: Linker) -> Iterator[bulk.Row]:
    # An author's account is linked during derivation, so its link is not in the stored analysis.
    is_first_person_enabled = get_setting(FIRST_PERSON)
    texts = Text.objects.filter(pk__among=text_ids).values_list(
        "id", "cleaned", "serialized_analysis"
    )
    for text_id, cleaned_text, serialized_analysis in texts:
        analysis = decode_analysis(serialized_analysis)
        node_references = linker.resolve_mentions(cleaned_text, analysis.mentions)
        has_author = is_first_person_enabled and any(
            mention.form == "author" for mention in analysis.mentions
        )
        if node_references != analysis.node_references or has_author:
            yield encode_analysis(replace(analysis, node_references=node_references)), True, text_id
