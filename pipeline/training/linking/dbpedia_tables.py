"""Readers for the tables of DBpedia titles, redirects, abstracts and facts that the name index is
built from.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from pipeline.kb.index_writer import NON_ENTITY_TITLE, strip_title_qualifier
from pipeline.training.corpora import read_gzip_lines

_ABSTRACT_SOURCES = ("enwiki2019", "wikitables", "enwiki2014", "vital4")
_TRIPLE_SOURCES = ("dbpedia2014", "srprs", "dbp-fb", "db111k", "dbpedia50", "dbp15k")
_MID_SENTENCE_WORD = re.compile(r"(?<=[a-z,] )[^\W\d_]+")


class DBpediaTables:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def __call__(self, name: str) -> Iterator[list[str]]:
        rows = read_gzip_lines(self._directory / f"{name}.tsv.gz")
        next(rows)
        return (row.split("\t") for row in rows)

    @cached_property
    def entities(self) -> list[list[str]]:
        return [row for row in self("entities") if not NON_ENTITY_TITLE.match(row[0])]

    @cached_property
    def redirects(self) -> dict[str, str]:
        """The target of each redirect title, where the target is known."""
        redirect_titles = {
            row[0].replace("_", " ").lower(): row[0]
            for row in self.entities
            if row[7] == "1" and not row[6]
        }
        # A former redirect that the newest source lists has since become an article title again.
        restored_titles = {
            row[0].replace("_", " ").lower(): row[0]
            for row in self.entities
            if row[7] == "1" and row[6]
        }
        targets = {}
        for entity, alias in self("redirects"):
            if alias in redirect_titles and redirect_titles[alias] != entity:
                targets[redirect_titles[alias]] = entity
            elif alias in restored_titles and entity.startswith(f"{restored_titles[alias]}_"):
                targets[entity] = restored_titles[alias]
        return {
            old_title: new_title
            for old_title, new_title in targets.items()
            if new_title not in targets
        }

    @cached_property
    def current_titles(self) -> dict[str, str]:
        """`redirects`, plus inferred targets: a redirect such as `Akron` maps to the most popular
        `Akron, X`.
        """
        unresolved_redirects = {
            row[0].removesuffix(".com"): row[0]
            for row in self.entities
            if row[7] == "1" and not row[6]
        }
        article_rows = [
            row for row in self.entities if row[7] != "1" and (int(row[2]) > 2 or row[6])
        ]
        inferred_targets = {
            unresolved_redirects[base_title]: row[0]
            for row in sorted(article_rows, key=lambda row: (bool(row[6]), int(row[2])))
            if (base_title := strip_title_qualifier(row[0])) in unresolved_redirects
        }
        return inferred_targets | self.redirects

    @cached_property
    def abstracts(self) -> dict[str, str]:
        """The abstract of each entity. Later sources are more complete and take precedence."""
        texts = {row[1]: f"is a {row[4]}" for row in self("handles.brands")}
        texts |= {row[0]: f"is a {row[3]}" for row in self("descriptions.fb15k")}
        for source in (
            *(f"abstracts.{name}" for name in _ABSTRACT_SOURCES[:-1]),
            "popularity.wikitrivia",
        ):
            texts |= {
                row[0]: row[-1] for row in self(source) if " is " in row[-1] or " was " in row[-1]
            }
        texts |= {row[0]: row[-1] for row in self(f"abstracts.{_ABSTRACT_SOURCES[-1]}")}
        return {self.current_titles.get(entity, entity): text for entity, text in texts.items()}

    @cached_property
    def word_counts(self) -> Counter[str]:
        """Case-sensitive word frequencies, counted only mid-sentence, where capitalisation is
        informative.
        """
        return Counter(
            word for text in self.abstracts.values() for word in _MID_SENTENCE_WORD.findall(text)
        )

    @cached_property
    def facts(self) -> dict[str, list[tuple[str, str]]]:
        facts_by_subject = defaultdict(list)
        for source in _TRIPLE_SOURCES:
            for subject, relation, object_entity in self(f"triples.{source}"):
                facts_by_subject[subject].append((relation, object_entity))
        return facts_by_subject
