"""Creation and migration of a store's schema."""

import pkgutil

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from pipeline import migrations
from pipeline.utils.errors import ClaimgraphError

_APP_LABEL = "pipeline"


def _create_schema(recorder: MigrationRecorder, migration_names: list[str]) -> None:
    """Create the tables from the models, which is ten times as fast as replaying migrations."""
    with connection.schema_editor() as editor:
        editor.create_model(recorder.Migration)
        for model in apps.get_app_config(_APP_LABEL).get_models():
            editor.create_model(model)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=_APP_LABEL, name=name) for name in migration_names
        )


def migrate_store() -> None:
    """Bring the schema up to date. Raise if the store has a migration that this program lacks."""
    recorder = MigrationRecorder(connection)
    known_names = {module.name for module in pkgutil.iter_modules(migrations.__path__)}
    if not recorder.has_table():
        _create_schema(recorder, sorted(known_names))
    applied_names = {name for app, name in recorder.applied_migrations() if app == _APP_LABEL}
    # Django would ignore these.
    if unknown_names := applied_names - known_names:
        raise ClaimgraphError(
            f"a later version of claimgraph has migrated this store ({max(unknown_names)});"
            " upgrade claimgraph to open it"
        )
    if applied_names != known_names:
        call_command("migrate", verbosity=0)
