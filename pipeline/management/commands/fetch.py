import os
from argparse import ArgumentParser
from typing import Any

from pipeline.management import base
from pipeline.management.wordnet_options import add_wordnet_option
from pipeline.pretrained import wordnet
from pipeline.pretrained.wordnet_download import WORDNET_URL, download_wordnet


class Command(base.Command):
    help = """Download WordNet 3.1 and the sentence encoder, once.

`prototypes` and `commonsense` need both: 60 MB in the user's cache directory. Offline,
name your own copies with CLAIMGRAPH_WORDNET and CLAIMGRAPH_MODELS, and this only checks them.

examples:
  claimgraph fetch
  claimgraph fetch --pictures"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--pictures", action="store_true", help="also the image encoder that `attributes` uses")
        add("--wordnet-url", default=WORDNET_URL, metavar="URL", help="a mirror of wordnet31.zip")
        add_wordnet_option(parser)

    def handle(self, *, pictures: bool, wordnet_url: str, **options: Any) -> None:
        from pipeline.pretrained.downloads import IMAGE_MODEL, SENTENCE_MODEL

        for model in (SENTENCE_MODEL, IMAGE_MODEL) if pictures else (SENTENCE_MODEL,):
            self.stdout.write(f"{model.repository}: {model.fetch_files()[-1].parent}")
        directory = wordnet.resolve_wordnet_directory(options["wordnet"])
        is_user_copy = os.environ.get(wordnet.WORDNET_ENV_VAR) and not options["wordnet"]
        if not is_user_copy and wordnet.find_missing_files(directory):
            download_wordnet(directory, wordnet_url)
        wordnet.WordNet(directory)
        self.stdout.write(f"WordNet 3.1: {directory}")
