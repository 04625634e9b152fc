"""The word classes that signal a stance."""

import tomllib
from pathlib import Path

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CUE_CLASSES = {word: name.upper() for name, words in _TABLE.items() for word in words.split()}
DEBUNKING_CLASSES = frozenset("HOAX FALSITY DECEPTION NONSENSE DENIAL REJECTION DOUBT".split())
