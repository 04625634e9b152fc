from pipeline.graph.filters import Selection
from pipeline.monitoring import publishing
from pipeline.monitoring.briefs import build_brief


def test_brief_at_fixed_path_keeps_earlier_brief_with_items(add_posts, tmp_path):
    texts = [f"{word}, Kelvo bought Orvik." for word in ("Today", "Sadly", "Finally", "Actually")]
    add_posts(*({"id": text, "author": text, "text": text} for text in texts))
    (directory := tmp_path / "briefs").mkdir()
    for name in ("brief.html", "brief.md"):
        destinations = publishing.Destinations(directory / name)
        publishing.deliver_brief(
            brief := publishing.build_overview(Selection(), None, 10), destinations
        )
        assert brief.sections
        expected = destinations.path.read_text(encoding="utf-8")
        for _ in range(2):
            publishing.deliver_brief(build_brief([], [], None, None), destinations)
        (archive,) = directory.glob(f"brief.*{destinations.path.suffix}")
        assert archive.read_text(encoding="utf-8") == expected
        assert "Nothing to report" in destinations.path.read_text(encoding="utf-8")
