"""Tests of the Stanza adapter with real Stanza documents. No Stanza model is run."""

from importlib.util import find_spec

import pytest

from pipeline.analysis.analyzer import Analyzer
from pipeline.schema.analysis_config import AnalysisConfig

TEXT = "Orvik won't buy the plant. Police say Holm left."
CONLLU = """1 Orvik Orvik PROPN NNP _ 4 nsubj _ _
2-3 won't _ _ _ _ _ _ _ _
2 will will AUX MD _ 4 aux _ _
3 not not PART RB _ 4 advmod _ _
4 buy buy VERB VB _ 0 root _ _
5 the the DET DT _ 6 det _ _
6 plant plant NOUN NN _ 4 obj _ SpaceAfter=No
7 . . PUNCT . _ 4 punct _ _

1 Police police NOUN NNS _ 2 nsubj _ _
2 say say VERB VBP _ 0 root _ _
3 Holm Holm PROPN NNP _ 4 nsubj _ _
4 left leave VERB VBD _ 2 ccomp _ SpaceAfter=No
5 . . PUNCT . _ 2 punct _ _
""".replace(" ", "\t")


@pytest.fixture(autouse=True)
def _require_stanza(skip_or_fail):
    if not find_spec("stanza"):
        skip_or_fail("run `pip install '.[stanza]'` to test --parser stanza")


def test_stanza_parser_document_yields_expected_triples(monkeypatch):
    from stanza.utils.conll import CoNLL

    monkeypatch.setattr(
        "stanza.Pipeline", lambda *_, **__: lambda _: CoNLL.conll2doc(input_str=CONLLU)
    )
    triples = [triple.statement for triple in Analyzer(AnalysisConfig("stanza"))([TEXT])[0].triples]
    assert [
        (t.subject, t.relation, t.object, t.stance.negated, t.stance.speaker) for t in triples
    ] == [
        ("Orvik", "won't buy", "plant", True, None),
        ("Police", "say", "Holm left", False, None),
        ("Holm", "left", "", False, "Police"),
    ]


def test_stanza_parser_missing_model_fails_with_download_hint(cli, tmp_path):
    cli.environment["STANZA_RESOURCES_DIR"] = str(tmp_path)
    result = cli("extract", "-", "--parser", "stanza", stdin='{"text": "The dam collapsed."}')
    assert result.returncode == 1
    assert "stanza.download('en')" in result.stderr.splitlines()[-1]
