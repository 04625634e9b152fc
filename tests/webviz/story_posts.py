"""Invented posts for two stories: a contested rumour with a thread, and a plain report."""

MARKUP = "<img src=x onerror=\"document.title='owned'\"> wow"

STORY_POSTS = [
    {
        "id": str(index),
        "author": author,
        "text": text,
        "created_at": f"2024-03-01T12:{index:02}:00Z",
        "reply_to": parent_id,
    }
    for index, (author, text, parent_id) in enumerate(
        [
            ("ann", "Zentra bought Kelvo.", None),
            ("bob", "RT @ann: Zentra bought Kelvo.", None),
            ("cy", "Sadly, Zentra bought Kelvo.", None),
            ("dee", MARKUP, "0"),
            ("eve", "Zentra did not buy Kelvo.", None),
            ("fay", "this is a hoax", "0"),
            ("gus", "no idea", "3"),
            ("hal", "Today, Zentra bought Kelvo in Lisbon.", None),
            ("ida", "Zentra bought Kelvo in Lisbon.", None),
            ("jon", "Actually, Zentra did not buy Kelvo.", None),
            ("kim", "Finally, Zentra bought Kelvo.", None),
            ("lea", "The flood destroyed the bridge.", None),
            ("max", "Sadly, the flood destroyed the bridge.", None),
            ("ned", "Today, the flood destroyed the bridge.", None),
            ("oli", "The flood destroyed the old bridge.", None),
        ]
    )
]
