"""Adds the variant fields that order a provisional denial and the reports of its event."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("pipeline", "0009_briefs")]

    operations = [
        migrations.AddField("variant", "is_provisional", models.BooleanField(db_default=False)),
        migrations.AddField("variant", "first_timestamp", models.BigIntegerField(null=True)),
        migrations.AddField("variant", "last_timestamp", models.BigIntegerField(null=True)),
    ]
