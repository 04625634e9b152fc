"""Reads the model-labelled trees, entities and stances of posts.

The files name a post by its id and a word by its offset in the post, and hold no text.
"""

from itertools import chain
from pathlib import Path

from pipeline.text.tokenizer import WordTokenizer
from pipeline.training.corpora import read_labelled_posts
from pipeline.training.examples import OUTSIDE_TAGS, Example, TokenizedText, tag_entity
from pipeline.training.stance import dataset as stance_dataset

TREES_PATH = Path(__file__).with_name("post_trees.tsv")
ENTITIES_PATH = Path(__file__).with_name("post_entities.tsv")
_MAX_STANCE_WORDS = 60


def _build_tree(tokenized: TokenizedText, labels: str) -> Example:
    """`labels` has an item `offset/UPOS/XPOS/head offset/relation` for each labelled word."""
    words = {start: word for (start, _), word in zip(tokenized.spans, tokenized.words, strict=True)}
    for start, upos, xpos, head_start, dep in (item.split("/") for item in labels.split()):
        word, head = words.get(int(start)), words.get(int(head_start))
        if word and head:
            word.tag, word.head, word.dep = f"{upos} {xpos}", None if head is word else head, dep
    return Example(tokenized.words)


def read_parsed_posts(data_directory: Path, tokenizer: WordTokenizer, split: str) -> list[Example]:
    return [
        _build_tree(TokenizedText.from_post(text, tokenizer), row["model_labels"])
        for text, (row,) in read_labelled_posts(TREES_PATH, data_directory)
        if row["split"] == split
    ]


def read_entity_posts(data_directory: Path, tokenizer: WordTokenizer) -> list[Example]:
    """Read posts with an item `start/end/type` for each entity. Handles are not labelled."""
    examples = []
    for text, (row,) in read_labelled_posts(ENTITIES_PATH, data_directory):
        tokenized = TokenizedText.from_post(text, tokenizer)
        for word in tokenized.words:
            if word.text[0] not in "@$":
                word.entity_tags = OUTSIDE_TAGS
        for start, end, entity_type in (item.split("/") for item in row["model_labels"].split()):
            if span := tokenized.find_word_span(int(start), int(end)):
                tag_entity(tokenized.words[slice(*span)], [entity_type])
        examples.append(Example(tokenized.words))
    return examples


def read_stance_posts(data_directory: Path, tokenizer: WordTokenizer) -> list[Example]:
    labelled_posts = chain(
        map(
            stance_dataset.build_thread_example,
            stance_dataset.read_threads(data_directory, "train"),
        ),
        stance_dataset.read_labelled_examples(data_directory, require_all=False),
        stance_dataset.read_invented_examples(),
    )
    return [
        Example(words[:_MAX_STANCE_WORDS], stance=post.label)
        for post in labelled_posts
        if (words := TokenizedText.from_post(post.text, tokenizer).words)
    ]
