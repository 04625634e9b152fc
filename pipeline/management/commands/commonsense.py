import json
import re
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.management.wordnet_options import add_wordnet_option, parse_fraction
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import join_printable_lines

if TYPE_CHECKING:
    from pipeline.inference.commonsense.predictor import KeywordResult, LabelPrediction

_MAX_KEYWORDS, _MAX_KEYWORD_LENGTH = 2000, 100


def _parse_keywords(arguments: Sequence[str]) -> list[str]:
    parts = (part.strip() for argument in arguments for part in re.split(r"[,;\t\r\n]", argument))
    keywords = [*dict.fromkeys(part for part in parts if any(map(str.isalnum, part)))]
    if len(keywords) > _MAX_KEYWORDS:
        raise ClaimgraphError(f"too many keywords: {len(keywords):,} (limit {_MAX_KEYWORDS:,})")
    if long_keywords := [keyword for keyword in keywords if len(keyword) > _MAX_KEYWORD_LENGTH]:
        raise ClaimgraphError(
            f"the keyword {long_keywords[0][:30]!r}... exceeds {_MAX_KEYWORD_LENGTH} characters;"
            " separate keywords with commas"
        )
    return keywords


def _truncate_predictions(
    predictions: Sequence[LabelPrediction], top_k: int
) -> list[LabelPrediction]:
    return [
        replace(prediction, probability=round(prediction.probability, 3))
        for prediction in predictions[:top_k]
    ]


def _format_predictions(predictions: Sequence[LabelPrediction]) -> str:
    return ", ".join(
        f"{prediction.label} {prediction.probability:.2f}"
        + f" (texts: {prediction.texts})" * bool(prediction.texts)
        for prediction in predictions
    )


def _format_result(result: KeywordResult) -> list[str]:
    links = " + ".join(f"dbr:{entity}" for entity in (result.entity, *result.parts) if entity)
    category = result.kind + f" ({result.type})" * (result.type not in (None, result.kind))
    lines = [f"{result.keyword}: {category}; {links or 'not linked'}"]
    if result.located_at:
        lines.append(f"  located at  {_format_predictions(result.located_at)}")
        lines.append(f"  used for    {_format_predictions(result.used_for)}")
    return lines


class Command(base.Command):
    help = """Predict the type, typical location and typical use of each keyword.

Each keyword is linked to DBpedia, and classified as an object, a room or neither. For several
objects it also predicts their shared location. All of it is inferred, and none of it
enters the graph. Run `claimgraph fetch` once before.

examples:
  claimgraph commonsense "basket_of_banana, mug"
  claimgraph commonsense mouse keyboard "desk lamp" --json
  claimgraph commonsense --corpus --rdf objects.nt       the objects of the stored posts"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("keywords", nargs="*", metavar="KEYWORD", help="or several, separated by commas")
        add("--corpus", action="store_true", help="use the stored posts as further evidence")
        add("--apart", action="store_true", help="the keywords are unrelated, not one scene")
        add(
            "--top",
            type=parse_positive_int,
            default=3,
            metavar="N",
            help="predictions per keyword (default: 3)",
        )
        add("--rdf", type=Path, metavar="FILE", help="write the confident pairs, as .nt or .ttl")
        add(
            "--min-probability",
            type=parse_fraction,
            default=0.5,
            metavar="P",
            help="minimum for a pair that --rdf writes (default: 0.5)",
        )
        add_wordnet_option(parser)
        base.add_json_option(parser)

    def handle(self, *, corpus: bool, top: int, rdf: Path | None, **options: Any) -> str:
        keywords = _parse_keywords(options["keywords"])
        if not keywords and (options["keywords"] or not corpus):
            raise ClaimgraphError("specify a keyword, or --corpus for the objects in stored posts")
        from pipeline.inference.commonsense import predictor
        from pipeline.inference.commonsense.corpus import CorpusCounts, load_corpus_counts
        from pipeline.inference.rdf import validate_output_path, write_triples
        from pipeline.kb.name_index import BUNDLED_INDEX_DIRECTORY, NameIndex
        from pipeline.kb.paths import find_custom_index
        from pipeline.pretrained.sense_embeddings import SenseEmbeddings
        from pipeline.store.database import open_store
        from pipeline.store.output_paths import check_output_path

        if rdf:
            validate_output_path(rdf)
        embeddings = SenseEmbeddings(options["wordnet"])
        if corpus:
            open_store()
        if rdf:
            check_output_path(rdf)
        corpus_counts = load_corpus_counts() if corpus else CorpusCounts()
        index = NameIndex(find_custom_index(settings.DATA_HOME) or BUNDLED_INDEX_DIRECTORY)
        commonsense_predictor = predictor.CommonsensePredictor(embeddings, index, corpus_counts)
        share_context = bool(keywords) and not options["apart"]
        results = commonsense_predictor(
            keywords or commonsense_predictor.list_corpus_objects(), share_context=share_context
        )
        if rdf:
            write_triples(
                predictor.build_confident_triples(results, options["min_probability"]), rdf
            )
        locations = (
            _truncate_predictions(predictor.predict_shared_location(results), top)
            if share_context
            else []
        )
        truncated_results = [
            replace(
                full_result,
                located_at=_truncate_predictions(full_result.located_at, top),
                used_for=_truncate_predictions(full_result.used_for, top),
            )
            for full_result in results
        ]
        if options["as_json"]:
            return json.dumps(
                {"things": [*map(asdict, truncated_results)], "place": [*map(asdict, locations)]}
            )
        lines = [line for result in truncated_results for line in _format_result(result)]
        if locations and len(results) > 1:
            lines.append(f"Likely place: {_format_predictions(locations)}")
        return join_printable_lines(lines) or "The stored posts give no object a place or a use."
