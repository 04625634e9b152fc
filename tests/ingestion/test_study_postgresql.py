import pytest

import claimgraph


def test_open_study_database_url_stores_in_postgresql(postgresql, write_posts, tmp_path):
    directory = tmp_path / "study"
    with pytest.raises(claimgraph.ClaimgraphError, match="no study in the database postgres"):
        claimgraph.open_study(directory, database_url=postgresql)
    with claimgraph.open_study(directory, create=True, database_url=postgresql) as study:
        study.ingest(write_posts([{"id": "1", "text": "Hei!", "lang": "fi"}]), nre="off")
        assert [*study.get_table("posts")["post_id"]] == ["1"]
    assert not [*directory.glob("claimgraph.sqlite3")]
