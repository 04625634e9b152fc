import html

import ftfy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.cleaning import clean, normalize_for_hashing


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("RT @desk: Fire in #Leeds https://t.co/x1 #news #uk", "Fire in #Leeds"),
        ("Salt &amp; vinegar &amp;amp; &lt;3 &#233;", "Salt & vinegar & <3 é"),
        ("🚨🚨 .@NASA finds water on #Mars 🚀", "@NASA finds water on #Mars"),
        ("Water on #Mars #space #news #wow", "Water on #Mars"),
        ("A new #Ebola #vaccine", "A new #Ebola #vaccine"),
        ("It works. #science @lab", "It works."),
        ("Orvik cuts jobs via @wire", "Orvik cuts jobs"),
        ("Shares fall http://x.example/a $ORV $TAL", "Shares fall"),
        ("First http://x.example/a second", "First\nsecond"),
        ("The dam held htt…", "The dam held"),
        ("It didn´t and it didn`t", "It didn't and it didn't"),
        ("Orvik won http://x.example/a?", "Orvik won\n?"),
        ("Orvik won ❓", "Orvik won ?"),
        ("Orvik sued @a, @b, @c", "Orvik sued @a, @b, @c"),
        ("The vac\xadcine did n\u200bot fail", "The vaccine did not fail"),
        ("Wow" + "!" * 4000, "Wow" + "!" * 117),
        ("&gt; Orvik won\n\nNo, it lost.", "No, it lost."),
        ("> 40 homes burn", "> 40 homes burn"),
        ("[Orvik](https://x.example/a_(b)) won [a prize](http://x.example).", "Orvik won a prize."),
        ("We are #1", "We are #1"),
        ("Write to ana@example.org", "Write to ana@example.org"),
        ("#only #tags", ""),
        ("", ""),
        ("It didnâ€™t open in MalmÃ¶", "It didn't open in Malmö"),
        ("It hasn\xe2\x80\x99t opened ðŸ˜‚", "It hasn't opened"),
        ("It didn\ufffdt, isn?t, wasn t and won\\'t", "It didn't, isn't, wasn't and won't"),
        ("It didn<U+2019>t and doesn\\u2019t", "It didn't and doesn't"),
        ("Orvik\ufffds plant", "Orvik's plant"),
        ("They won t-shirts in São Paulo", "They won t-shirts in São Paulo"),
        ("<p>It <b>held</b>.</p><p>It<br/>sank</p>", "It held.\nIt\nsank"),
        ('See <a href="https://x.example/a">the dam</a>', "See the dam"),
        ("If a<b and c>d, use vector<int>", "If a<b and c>d, use vector<int>"),
        ("It did **not** ~~sink~~ _leak_", "It did not leak"),
        ("@_ana_ wrote 2*3*4 in snake_case_name", "@_ana_ wrote 2*3*4 in snake_case_name"),
        ("It cures flu. #health #HOAX #news", "It cures flu.\n#HOAX"),
        ("❌ It cures flu\n✅ It does nothing", "× It cures flu\nIt does nothing"),
        ("❌ Road closed", "Road closed"),
        ('"@ana: It held" Good', '"@ana:\nIt held" Good'),
        ("Good RT @ana: It held", "Good\n@ana:\nIt held"),
        ("RT @bo: RT @ana: It held", "It held"),
    ],
    ids=lambda text: text[:30],
)
def test_clean_removes_urls_and_emoji(post, expected):
    assert clean(post).text == expected


def test_offset_map_span_after_emoji_and_html_entity_maps_to_original():
    post = "RT @a: 😱😱 Salt &amp; Pepper wins http://x.example"
    cleaned = clean(post)
    start, end = cleaned.offsets.to_original_span(0, len("Salt & Pepper"))
    assert post[start:end] == "Salt &amp; Pepper"


@pytest.mark.parametrize(
    ("post", "cleaned_span", "expected"),
    [
        ("<b>MalmÃ¶</b> wins", "Malmö", "MalmÃ¶"),
        ("It didnâ€™t open Ã\x89vry", "Évry", "Ã\x89vry"),
        ("It didn<U+2019>t *open*", "didn't open", "didn<U+2019>t *open"),
    ],
)
def test_offset_map_repaired_word_maps_to_whole_original(post, cleaned_span, expected):
    cleaned = clean(post)
    offset = cleaned.text.index(cleaned_span)
    start, end = cleaned.offsets.to_original_span(offset, offset + len(cleaned_span))
    assert post[start:end] == expected


MARKUP_FRAGMENTS = [
    "â€™",
    "Ã¶",
    "ðŸ˜‚",
    "<U+2019>",
    "<U+000A>",
    "\\ud83d",
    "<U+000FFFFF>",
    "<b>",
    "<p>",
]
MARKUP_FRAGMENTS += [
    "**",
    "~~",
    "didn",
    "t",
    "?",
    " ",
    "RT @a:",
    '"@a:',
    "#hoax",
    "&amp;",
    "❌",
    "✅",
]


@given(st.lists(st.sampled_from(MARKUP_FRAGMENTS) | st.text(max_size=2)).map("".join))
def test_offset_map_arbitrary_markup_stays_in_bounds_and_in_order(post):
    cleaned = clean(post)
    spans = [cleaned.offsets.to_original_span(i, i + 1) for i in range(len(cleaned.text))]
    assert spans == sorted(spans)
    assert all(0 <= start < end <= len(post) for start, end in spans)
    assert "\ufdd0" not in cleaned.text


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("RT @desk: Fire in #Leeds https://t.co/x1 #news #uk", "Fire in #Leeds"),
        ("It didnâ€™t <b>sink</b>. #hoax", "It didnâ€™t <b>sink</b>."),
        ('"@ana: It *held*" Good', '"\nIt *held*" Good'),
    ],
)
def test_normalize_for_hashing_returns_same_text_as_release_0_1(post, expected):
    assert normalize_for_hashing(post) == expected


TEXT_FRAGMENTS = [
    "RT @a:",
    "http://x.example/a",
    "&amp;",
    "&#x41;",
    "#tag",
    "@ana",
    "😱",
    " ",
    "\n",
    "word",
    ".",
]


@given(st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=4)).map("".join))
def test_offset_map_arbitrary_text_maps_characters_in_order(post):
    cleaned, previous_start = clean(post), 0
    for i, character in enumerate(cleaned.text):
        start, end = cleaned.offsets.to_original_span(i, i + 1)
        assert previous_start <= start < end <= len(post)
        source = html.unescape(post[start:end]) + post[start:end]
        is_repaired = ftfy.is_bad(post) and not source.isascii()
        assert is_repaired or character.isspace() or character in source + "'?!"
        previous_start = start
