"""Tracks which analyzer version produced each stored text, and which texts are outdated."""

from collections.abc import Callable
from importlib.metadata import version

from django.db.models import QuerySet
from packaging.version import Version

from pipeline.analysis.relation_extraction import load_relation_metadata
from pipeline.analysis.version import compute_analysis_version
from pipeline.models import AnalyzerVersion, Text
from pipeline.models.posts import NOT_ANALYZED
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.store.database import get_setting, set_setting, write_transaction
from pipeline.store.texts import NON_ENGLISH_TEXT_ID
from pipeline.utils import model_files
from pipeline.utils.errors import ClaimgraphError

# The id of the last version whose re-analysis finished. Storing it saves a table scan.
_COMPLETED_VERSION_SETTING = "completed_generation"


def _build_record(config: AnalysisConfig) -> AnalyzerVersion:
    """Return an unsaved row for the installed analyzer.

    Its `version` is "RELEASE ANALYSIS_VERSION". Release 0.1.0 expects the encoder's fingerprint
    there, and so refuses to add its analyses to the store.
    """
    return AnalyzerVersion(
        version=f"{version('claimgraph')} {compute_analysis_version(config)}",
        parser=config.parser,
        nre=config.nre,
        relation_metadata=load_relation_metadata(
            config.nre, model_files.read_encoder_fingerprint()
        ),
    )


def _get_release(record: AnalyzerVersion) -> Version:
    return Version(record.version.rpartition(" ")[0] or "0")


def _get_analysis_version(record: AnalyzerVersion) -> str:
    return record.version.rpartition(" ")[2]


def _is_equivalent(stored: AnalyzerVersion, installed: AnalyzerVersion) -> bool:
    return (
        _get_analysis_version(stored) == _get_analysis_version(installed)
        and stored.relation_metadata == installed.relation_metadata
    )


def _require_upgrade(stored: AnalyzerVersion, installed: AnalyzerVersion) -> None:
    """Raise unless `ingest` may replace `stored` with `installed` without being asked to."""
    if stored.nre != installed.nre and stored.relation_metadata != installed.relation_metadata:
        raise ClaimgraphError(
            f"this store was analysed with --nre {stored.nre}; keep that, or change it"
            f" for all its posts with `claimgraph reprocess --nre {installed.nre}`"
        )
    # Two installations that alternate would otherwise re-analyse the whole store on every run.
    stored_release, installed_release = _get_release(stored), _get_release(installed)
    is_superseded = (
        stored_release == installed_release
        and stored.version != installed.version
        and AnalyzerVersion.objects.filter(version=installed.version).exists()
    )
    if is_superseded and stored.parser != installed.parser:
        raise ClaimgraphError(
            f"this store has changed to --parser {stored.parser}; keep that, or change it"
            f" back with `claimgraph reprocess --parser {installed.parser}`"
        )
    if is_superseded or installed_release < stored_release:
        raise ClaimgraphError(
            f"a later installation of claimgraph ({stored_release}) has analysed this store;"
            " upgrade or restart this one, or return the store to it with `claimgraph reprocess`"
        )


def _resume_version(stored: AnalyzerVersion, installed: AnalyzerVersion) -> int:
    """Return the id of `stored`, after recording where its relation model is now."""
    if stored.nre != installed.nre:
        AnalyzerVersion.objects.filter(pk=stored.id).update(nre=installed.nre)
    return stored.id


def get_current_version() -> AnalyzerVersion | None:
    return AnalyzerVersion.objects.order_by("id").last()


def resolve_ingestion_version(config: AnalysisConfig, check_analyzer: Callable[[], object]) -> int:
    """Return the id of the analyzer version for new texts, adding one if the analyzer has changed.

    `check_analyzer` must raise if the analyzer cannot load. The store is then left unchanged.
    """
    installed, stored = _build_record(config), get_current_version()
    is_change = not _is_equivalent(stored, installed) if stored else config.parser != "default"
    if is_change:
        check_analyzer()
    with write_transaction():
        if (stored := get_current_version()) and _is_equivalent(stored, installed):
            return _resume_version(stored, installed)
        if stored and Text.objects.exists():
            _require_upgrade(stored, installed)
        installed.save()
        return installed.id


def resolve_reprocessing_version(config: AnalysisConfig) -> int:
    """Return the id of a new analyzer version, or of an equivalent one with outdated texts left."""
    installed = _build_record(config)
    with write_transaction():
        stored = get_current_version()
        if (
            stored
            and _is_equivalent(stored, installed)
            and select_outdated_texts(stored.id).exists()
        ):
            return _resume_version(stored, installed)
        installed.save()
        return installed.id


def require_current_version(version_id: int) -> None:
    """Raise if a later version has superseded `version_id`.

    Call it in the transaction that writes.
    """
    if AnalyzerVersion.objects.filter(id__gt=version_id).exists():
        raise ClaimgraphError("another run has started to re-analyse this store; run again")


def select_outdated_texts(version_id: int) -> QuerySet[Text]:
    """Return the texts that an analyzer version before `version_id` analysed."""
    if version_id == NOT_ANALYZED + 1 or get_setting(_COMPLETED_VERSION_SETTING) == version_id:
        return Text.objects.none()
    return Text.objects.filter(
        analyzer_version_id__gt=NOT_ANALYZED, analyzer_version_id__lt=version_id
    ).exclude(pk=NON_ENGLISH_TEXT_ID)


def mark_version_completed(version_id: int) -> None:
    """Record that no text is older than `version_id`. `require_current_version` keeps that true."""
    if get_setting(_COMPLETED_VERSION_SETTING) != version_id:
        with write_transaction():
            set_setting(_COMPLETED_VERSION_SETTING, version_id)


def count_outdated_texts() -> int:
    """Return how many stored texts were not analysed by the installed analyzer."""
    if not (stored := get_current_version()):
        return 0
    try:
        is_current = _is_equivalent(
            stored, _build_record(AnalysisConfig(stored.parser, stored.nre))
        )
    except ClaimgraphError:  # The custom relation model is missing, or needs another encoder.
        is_current = False
    return select_outdated_texts(stored.id if is_current else stored.id + 1).count()
