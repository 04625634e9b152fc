"""Writes an invented data directory and FrameNet, just large enough for the training stages."""

import gzip
import json
from itertools import product

from pipeline.pretrained.wordnet import WORDNET_FILES

PEOPLE, PLACES = ("Holm", "Lopez", "Okoro", "Tanaka"), ("Peru", "Norway", "Kenya", "Japan")
FRAME_BY_VERB = {"visit": "Visiting", "enter": "Arriving"}
SENTENCES = list(product(PEOPLE, FRAME_BY_VERB, PLACES))
POST_COLLECTIONS = (
    "crisislex_t26 crisislex_t6 hacker_news_titles health_news pheme_rumours pheme_threads"
    " reddit_titles stocknet trump_2015_2017 us_governors_covid"
).split()
# One word of each other class that augmentation adds to a tree or samples from the treebank.
OTHER_WORDS = [
    ("plan", "NOUN", "NN", "obl"),
    ("plans", "NOUN", "NNS", "vocative"),
    ("plan", "VERB", "VBP", "ccomp"),
    ("visit", "NOUN", "NN", "parataxis"),
    ("to", "PART", "TO", "mark"),
    ("x", "X", "ADD", "discourse"),
    (",", "PUNCT", ",", "punct"),
    (":", "PUNCT", ":", "punct"),
]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = "".join(f"{json.dumps(line) if isinstance(line, dict) else line}\n" for line in lines)
    path.write_bytes(gzip.compress(content.encode()) if path.suffix == ".gz" else content.encode())


def format_sentence(person, verb, place):
    return f"{person} {verb}s {place}"


def locate_word(sentence, word):
    start = format_sentence(*sentence).index(word)
    return {"name": word, "start": start, "end": start + len(word)}


def format_tree(person, verb, place, other_words=()):
    words = [
        (person, person, "PROPN", "NNP", 2, "nsubj"),
        (f"{verb}s", verb, "VERB", "VBZ", 0, "root"),
        (place, place, "PROPN", "NNP", 2, "obj"),
        *((word, word, pos, tag, 2, dep) for word, pos, tag, dep in other_words),
    ]
    return "".join(
        f"{index}\t{word}\t{lemma}\t{pos}\t{tag}\t_\t{head}\t{dep}\t_\t_\n"
        for index, (word, lemma, pos, tag, head, dep) in enumerate(words, 1)
    )


def write_data(directory):
    trees = [format_tree(*sentence) for sentence in SENTENCES]
    for name in ("ewt", "tweebank"):
        write_lines(directory / f"syntax/{name}/dev.conllu.gz", trees)
    trees = [*trees * 4, format_tree(*SENTENCES[0], OTHER_WORDS)]
    write_lines(directory / "syntax/ewt/train.conllu.gz", trees)
    tagged = [f"{person}\tB-PER\n{verb}s\tO\n{place}\tB-LOC\n" for person, verb, place in SENTENCES]
    for name in ("btc/train", "wnut17/train", "wnut17/dev"):
        write_lines(directory / f"ner/{name}.conll.gz", tagged)
    posts = [
        {"id": str(i), "text": format_sentence(*s) + " and Oslo today"}
        for i, s in enumerate(SENTENCES)
    ]
    for name in POST_COLLECTIONS:
        write_lines(directory / f"posts/{name}.jsonl.gz", posts[:4])
    replies = [post | {"reply_to": "0", "label": "comment"} for post in posts]
    write_lines(directory / "stance/rumoureval2019/train.jsonl.gz", replies)
    facts = [
        {
            "text": format_sentence(*sentence),
            "head": locate_word(sentence, sentence[0]),
            "tail": locate_word(sentence, sentence[2]),
            "relation": "P551" if sentence[1] == "enter" else "NA",
        }
        for sentence in SENTENCES
    ]
    for name in ("docred", "wiki80", "knowledgenet", "tekgen"):
        write_lines(directory / f"relations/{name}/train.jsonl.gz", facts[8:])
    for name in ("redocred/dev", "wiki80/val", "knowledgenet/dev", "tekgen/val"):
        write_lines(directory / f"relations/{name}.jsonl.gz", facts[:8])
    links = [
        {"text": fact["text"], "mentions": [fact["tail"] | {"entity": fact["tail"]["name"]}]}
        for fact in facts
    ]
    write_lines(directory / "linking/neel2016/train.jsonl.gz", links)
    for name in ("entities", "redirects"):
        write_lines(directory / f"dbpedia/{name}.tsv.gz", ["header"])
    splits = ["split\tdocument", "train\ttrain.xml", "dev\tdev.xml"]
    write_lines(directory / "frames/fn17_splits.tsv", splits)


def write_xml(path, content, attributes=""):
    namespace = "http://framenet.icsi.berkeley.edu"
    write_lines(path, [f'<root xmlns="{namespace}" {attributes}>{content}</root>'])


def format_frame_sentence(sentence):
    def format_label(name, word):
        span = locate_word(sentence, word)
        return f'<label name="{name}" start="{span["start"]}" end="{span["end"] - 1}"/>'

    person, verb, place = sentence
    return (
        f"<sentence><text>{format_sentence(*sentence)}</text>"
        f'<annotationSet luName="{verb}.v" frameName="{FRAME_BY_VERB[verb]}">'
        f'<layer name="Target">{format_label("Target", verb)}</layer><layer name="FE" rank="1">'
        f"{format_label('Agent', person)}{format_label('Goal', place)}</layer>"
        "</annotationSet></sentence>"
    )


def write_framenet(directory):
    """Also write an empty WordNet and a one-verb VerbNet beside `directory`."""
    units = [
        f'<lu ID="{verb}" name="{verb}.v" frameName="{frame}" status="Finished"/>'
        for verb, frame in FRAME_BY_VERB.items()
    ]
    write_xml(directory / "luIndex.xml", "".join(units))
    write_xml(directory / "frRelation.xml", "")
    for split, sentences in ("train", SENTENCES[8:]), ("dev", SENTENCES[:8]):
        write_xml(
            directory / f"fulltext/{split}.xml", "".join(map(format_frame_sentence, sentences))
        )
    roles = '<FE name="Agent" coreType="Core"/><FE name="Goal" coreType="Core"/>'
    for frame in FRAME_BY_VERB.values():
        write_xml(directory / f"frame/{frame}.xml", roles, f'name="{frame}"')
    verb_class = '<VNCLASS ID="go-1"><MEMBERS><MEMBER name="visit"/></MEMBERS></VNCLASS>'
    write_lines(directory.with_name("verbnet3") / "go.xml", [verb_class])
    for name in WORDNET_FILES:
        header = ["  WordNet 3.1"] if name == "data.noun" else []
        write_lines(directory.with_name("wordnet31") / name, header)
