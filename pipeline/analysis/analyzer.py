"""Analysis of cleaned texts. It does not access the database, so it can run in any process."""

import gc
from collections.abc import Sequence
from functools import cache

from openie.extraction import Extraction, extract_batch
from openie.full_clauses import FullClause
from openie.tree import unlink_heads
from openie.triples import Triple
from pipeline.analysis.canonicalization import canonicalize_triple
from pipeline.analysis.relation_extraction import (
    filter_by_entity_type,
    load_optional_extractor,
    score_entity_pairs,
)
from pipeline.analysis.stance_classifier import StanceClassifier
from pipeline.analysis.verifier import Verifier
from pipeline.analysis.verifier_features import VerifierInput, build_verifier_input
from pipeline.frames.frame_parser import FrameAnnotations, FrameParser
from pipeline.linking.linker import Linker
from pipeline.linking.mention_detection import PostMentions
from pipeline.parsers.document import ParsedDocument
from pipeline.parsers.factory import DependencyParser
from pipeline.schema.analysis import (
    Analysis,
    ExtractedTriple,
    ResolvedStance,
    Statement,
)
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.text.language_detection import is_english
from pipeline.utils.batching import iter_text_batches
from pipeline.utils.model_files import STANCE_PATH, VERIFIER_PATH

# A spaCy parser's vocabulary grows with each word, so long runs reload the models periodically.
_MAX_TEXTS_BEFORE_RELOAD = 200_000


def _build_statement(clause: Triple | FullClause, extraction: Extraction) -> Statement:
    phrases = clause.subject.text, clause.relation.text, clause.object.text if clause.object else ""
    stance = ResolvedStance(
        clause.stance.negated, clause.stance.modality, extraction.get_speaker_name(clause.stance)
    )
    # The verifier sets the confidence of a triple.
    return Statement(*phrases, stance, clause.confidence if isinstance(clause, FullClause) else 1.0)


def _build_triples(
    extraction: Extraction, mentions: PostMentions, annotations: FrameAnnotations
) -> list[ExtractedTriple]:
    return [
        ExtractedTriple(
            _build_statement(triple, extraction),
            triple.predicate,
            annotations.frames[triple.verb],
            {
                "subject": triple.subject.get_spans(),
                "relation": triple.relation.get_spans(),
                "object": triple.object.get_spans() if triple.object else [],
            },
            canonicalize_triple(triple, mentions, annotations.frames[triple.verb]),
            [triple.verb, *triple.verb.iter_ancestors()][-1].i,
            annotations.get_triple_roles(triple),
            triple.quantity,
            (triple.content_word.start, triple.content_word.end),
        )
        for triple in extraction.triples
    ]


def _build_verifier_inputs(
    document: ParsedDocument, extraction: Extraction, analysis: Analysis
) -> list[VerifierInput]:
    return [
        build_verifier_input(document, triple, extracted, analysis)
        for triple, extracted in zip(extraction.triples, analysis.triples, strict=True)
    ]


class Analyzer:
    """The parser, entity linker, frame parser, relation extractor, verifier and stance model."""

    def __init__(self, config: AnalysisConfig, *, verify: bool = True) -> None:
        """With `verify=False`, the verifier and the stance model are left out, for training."""
        self.text_count = 0
        self.parser = DependencyParser(config.parser)
        self._linker = Linker(config.index_directory)
        self._frame_parser = FrameParser(self.parser.fingerprint)
        self._relation_model = load_optional_extractor(config.nre, self.parser.fingerprint)
        self._verifier = Verifier.load(VERIFIER_PATH, self.parser.fingerprint) if verify else None
        self._stance_classifier = (
            StanceClassifier.load(STANCE_PATH, self.parser.fingerprint) if verify else None
        )

    def __call__(self, texts: Sequence[str], *, include_clauses: bool = False) -> list[Analysis]:
        """Return one Analysis per text.

        Full clauses are not stored, so they need `include_clauses`.
        """
        english_texts = [text for text in texts if text.strip() and is_english(text)]
        analyses_by_text: dict[str, Analysis] = {}
        for batch in iter_text_batches(english_texts):
            candidates = self.analyze_candidates(batch, include_clauses=include_clauses)
            analyses = (
                self._verifier.verify_analyses(candidates)
                if self._verifier
                else [analysis for analysis, _ in candidates]
            )
            analyses_by_text.update(zip(batch, analyses, strict=True))
        return [
            analyses_by_text.get(text) or Analysis(is_english=not text.strip()) for text in texts
        ]

    def analyze_candidates(
        self, texts: Sequence[str], *, include_clauses: bool = False
    ) -> list[tuple[Analysis, list[VerifierInput]]]:
        """Return each text's unverified analysis with one verifier input per triple.

        `texts` is one batch of English texts that are not blank.
        """
        # Run each stage on the whole batch, so that its code and weights stay in the CPU cache.
        documents, model = self.parser(texts), self._relation_model
        extractions = extract_batch([(document.tokens, document.text) for document in documents])
        mentions = [PostMentions(document.tokens, document.text) for document in documents]
        frame_annotations = self._frame_parser(documents, extractions)
        triples = list(map(_build_triples, extractions, mentions, frame_annotations, strict=True))
        pairs = score_entity_pairs(model, documents, mentions, extractions) if model else []
        mention_spans = [post.spans for post in mentions]
        node_references = list(
            map(self._linker.resolve_mentions, texts, mention_spans, strict=True)
        )
        classifier = self._stance_classifier
        stances = classifier.classify_documents(documents, extractions) if classifier else None
        analyses = [
            Analysis(
                mentions=mention_spans[i],
                node_references=node_references[i],
                clauses=[
                    _build_statement(clause, extraction)
                    for clause in extraction.build_full_clauses()
                ]
                if include_clauses
                else [],
                triples=triples[i],
                pairs=filter_by_entity_type(model, pairs[i], node_references[i]) if model else [],
                frame_instances=frame_annotations[i].instances,
                stance=stances[i] if stances else None,
            )
            for i, extraction in enumerate(extractions)
        ]
        inputs = map(_build_verifier_inputs, documents, extractions, analyses, strict=True)
        candidates = list(zip(analyses, inputs, strict=True))
        for document in documents:
            unlink_heads(document.tokens)
        return candidates


get_analyzer = cache(Analyzer)


def analyze_texts(
    texts: Sequence[str], config: AnalysisConfig, *, include_clauses: bool = False
) -> list[Analysis]:
    """Return one Analysis per text, loading the models on the first call in each process.

    If the batch raises an exception, each text is retried separately and only the failing ones get
    an error.
    """
    if get_analyzer(config).text_count >= _MAX_TEXTS_BEFORE_RELOAD:
        get_analyzer.cache_clear()
        gc.collect()
    analyzer = get_analyzer(config)
    analyzer.text_count += len(texts)
    try:
        return analyzer(texts, include_clauses=include_clauses)
    except Exception as error:
        if len(texts) == 1:
            return [Analysis(error=f"claimgraph failed on this text: {error!r}")]
    return [analyze_texts([text], config, include_clauses=include_clauses)[0] for text in texts]
