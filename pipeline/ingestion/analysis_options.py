"""The analysis configuration for a command's options. `extract` loads it without the store."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings

from pipeline.kb.paths import find_custom_index
from pipeline.schema.analysis_config import AnalysisConfig


def build_analysis_config(
    options: Mapping[str, Any], current_analyzer: Any = None
) -> AnalysisConfig:
    """Return the analysis configuration from `options`, with defaults from `current_analyzer`."""
    current_analyzer = current_analyzer or AnalysisConfig()
    parser = options["parser"] or current_analyzer.parser
    nre = options["nre"] or current_analyzer.nre
    return AnalysisConfig(parser, nre, find_custom_index(settings.DATA_HOME))
