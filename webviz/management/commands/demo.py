from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command

from pipeline.management import base

DEMO_POSTS_PATH = Path(__file__).parents[3] / "pipeline" / "demo" / "invented_posts.jsonl"


class Command(base.Command):
    help = """Ingest a sample of invented posts and browse their graph.

The sample is stored in CLAIMGRAPH_HOME/demo, separate from your own posts."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_port_option(parser)

    def handle(self, *, port: int, **_: Any) -> None:
        from pipeline.utils import model_files
        from webviz.pages import format_home_option

        # One directory per text model, so that the demo still runs after an upgrade.
        data_directory = settings.DATA_HOME / "demo" / model_files.read_encoder_fingerprint()
        options = ("--workers=1", "--keep-field=district", f"--home={data_directory}")
        call_command("ingest", str(DEMO_POSTS_PATH), *options)
        self.stdout.write("These posts are invented, as are the people, firms and events in them.")
        self.stdout.write(f"To run another command on them, add{format_home_option()}")
        call_command("serve", f"--port={port}")
