import pytest

from pipeline.pretrained import sense_embeddings
from pipeline.utils.errors import ClaimgraphError


@pytest.fixture(scope="session")
def session_embeddings(skip_or_fail):
    try:
        return sense_embeddings.SenseEmbeddings()
    except ClaimgraphError as error:
        skip_or_fail(str(error))


@pytest.fixture
def embeddings(session_embeddings, monkeypatch):
    """Make commands reuse the session's SenseEmbeddings, which is slow to load."""
    monkeypatch.setattr(sense_embeddings, "SenseEmbeddings", lambda directory: session_embeddings)
    return session_embeddings
