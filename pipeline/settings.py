"""Django settings. Users set the environment variables that pipeline/cli.py lists."""

import os
from pathlib import Path

from platformdirs import user_data_path

from pipeline.utils.terminal import PrintableFormatter
from webviz.settings import *  # noqa: F403
from webviz.settings import WEB_APPS

# The --home option overrides DATA_HOME, and clears DATABASE_URL.
DATA_HOME = Path(os.environ.get("CLAIMGRAPH_HOME") or user_data_path("claimgraph")).expanduser()
DEFAULT_DATA_HOME = DATA_HOME
DATABASE_URL = os.environ.get("DATABASE_URL")

# open_store replaces this with the store in use.
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["pipeline", *WEB_APPS]
TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"printable": {"()": PrintableFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "printable"}},
    "loggers": {
        **{
            package: {"handlers": ["stderr"], "level": "INFO", "propagate": False}
            for package in ("pipeline", "nre")
        },
        "django.request": {"handlers": ["stderr"], "level": "ERROR"},
    },
}
