"""The route that returns each pipeline stage's output for one post, without storing it."""

from threading import Lock

from django.http import HttpRequest

from pipeline.analysis.serializers import serialize_analysis
from pipeline.graph.ranking import IdfTable, rank_triples
from pipeline.ingestion.analysis_options import build_analysis_config
from pipeline.ingestion.analyzer_versions import get_current_version
from pipeline.sources.records import PostRecord
from pipeline.store.correction_rules import load_rules
from pipeline.text.cleaning import clean
from pipeline.utils.errors import ClaimgraphError
from webviz.api.base import Json, define_route, parse_body

MAX_LENGTH = 20_000
_analyzer_lock = Lock()


@define_route("POST")
def analyze_post(request: HttpRequest) -> Json:
    from pipeline.analysis import analyzer

    text = parse_body(request).get("text", "")
    if not text.strip() or len(text) > MAX_LENGTH:
        raise ClaimgraphError(f"text: expected 1 to {MAX_LENGTH:,} characters, not {len(text):,}")
    cleaned, analyzer_version = clean(text), get_current_version()
    config = build_analysis_config({"parser": None, "nre": None}, analyzer_version)
    with _analyzer_lock:
        (post_analysis,) = analyzer.analyze_texts([cleaned.text], config, include_clauses=True)
        is_analyzed = cleaned.text.strip() and post_analysis.is_english and not post_analysis.error
        tokens = (
            analyzer.get_analyzer(config).parser([cleaned.text])[0].tokens if is_analyzed else []
        )
    post_analysis = load_rules().correct_analysis(post_analysis)
    response = serialize_analysis(PostRecord(None, text), cleaned.offsets, post_analysis)
    ranks = rank_triples(cleaned.text, post_analysis.triples, IdfTable([cleaned.text]))
    for triple, rank in zip(response["triples"], ranks, strict=True):
        triple |= {"tfidf": round(rank.tfidf, 2), "rank": rank.rank}
    endpoints = (
        relation[endpoint] for relation in response["relations"] for endpoint in ("head", "tail")
    )
    for span in (*response["mentions"], *endpoints):
        span["text"] = text[span["start"] : span["end"]]
    words = [
        {
            "text": token.text,
            "pos": token.pos,
            "dep": token.dep,
            "head": token.head.i if token.head else None,
        }
        for token in tokens
    ]
    return response | {"cleaned": cleaned.text, "words": words}
