"""Invented posts about three reports. The letter of an id names the report."""

from datetime import UTC, datetime, timedelta

TEXTS = {
    "d": [
        "Valdrume dam collapsed after heavy rain",
        "The Valdrume dam has collapsed, villagers say",
        "Collapse of Valdrume dam floods the valley",
        "Valdrume dam collapse is a hoax",
        "Did the Valdrume dam collapse?",
    ],
    "k": [
        "Kelvo bought Orvik",
        "Kelvo buys Orvik in a surprise deal",
        "Kelvo did not buy Orvik",
        "Why Kelvo is buying Orvik",
    ],
    "w": [
        "A walrus sleeps on a yacht in Halvery",
        "Walrus found sleeping on Halvery yacht",
        "Halvery walrus is still sleeping on that yacht",
    ],
}
EXPECTED_STORIES = [
    {f"{letter}{index}" for index in range(len(texts))} for letter, texts in TEXTS.items()
]
_START = datetime(2024, 3, 1, 8, tzinfo=UTC)


def format_time(**offset):
    return (_START + timedelta(**offset)).isoformat()


POSTS = [
    {
        "id": f"{letter}{index}",
        "text": text,
        "author": f"author_{letter}{index}",
        "created_at": format_time(minutes=20 * index),
    }
    for letter, texts in TEXTS.items()
    for index, text in enumerate(texts)
]


def sort_groups(groups):
    return sorted(map(sorted, groups))
