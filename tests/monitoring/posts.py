"""Invented posts for the tests of briefs."""

from itertools import count

PURCHASE = "Zentra bought Kelvo in a secret cash takeover of the ferry terminal"
PURCHASE_DENIAL = PURCHASE.replace("bought", "did not buy")
LAWSUIT = "Halvery sued Oskarel in a bitter patent dispute over turbine blades"
_ADVERBS = """Today Finally Happily Oddly Quietly Sadly Now Again Indeed Apparently Suddenly Well
    Yes Anyway Actually Honestly Meanwhile Still Also Clearly""".split()
_post_numbers = count(1)


def build_post(text, day, author, hour=12):
    number = next(_post_numbers)
    return {
        "id": f"post{number}",
        "text": text,
        "author": author,
        "created_at": day and f"2024-03-{day:02}T{hour:02}:00:00Z",
        "url": f"https://posts.example/{number}",
    }


def build_story(sentence, day, post_count, first_index=0, hour=12):
    """Return `post_count` posts that state `sentence`, each by another author in other words."""
    return [
        build_post(f"{adverb}, {sentence}.", day, f"user_{adverb}", hour)
        for adverb in _ADVERBS[first_index : first_index + post_count]
    ]


def list_items(brief):
    """Return (section, first name in its quote, post count) for each entry of `brief`."""
    return [
        (section.name, entry.quotes[0].text.partition(", ")[2].partition(" ")[0], entry.post_count)
        for section in brief.sections
        for entry in section.entries
    ]


BACKGROUND = [
    *build_story("Storms damaged the bridge in a night of heavy rain and strong wind", 1, 3),
    build_post("The doctor praised the school.", 1, "ann"),
    build_post("The cat chased mice.", 1, "bob"),
]
