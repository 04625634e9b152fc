import sys
from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

from pipeline.management import base
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import join_printable_lines

if TYPE_CHECKING:
    from pipeline.models import Correction

_USAGE = {
    "merge": ["NODE INTO"],
    "split": ["NODE NAME"],
    "link": ["NAME RESOURCE"],
    "unlink": ["NODE"],
    "hide": ["NODE", "SUBJECT PREDICATE", "SUBJECT PREDICATE OBJECT"],
    "separate": ["SUBJECT PREDICATE", "SUBJECT PREDICATE OBJECT"],
    "join": ["CLAIM INTO"],
    "merge-story": ["STORY INTO"],
    "split-story": ["STORY WORDS"],
    "rename-story": ["STORY LABEL"],
    "hide-story": ["STORY"],
    "undo": ["NUMBER"],
    "redo": ["NUMBER"],
    "list": [""],
}


def _link_name(name: str, resource: str, is_confirmed: bool) -> Correction:
    """Link `name` to `resource`, asking on a terminal if no local index has it."""
    from pipeline.store.corrections import UnknownResourceError, link_names

    if is_confirmed:
        return link_names([name], resource, is_confirmed=True)
    is_interactive = sys.stdin.isatty()
    try:
        return link_names([name], resource, is_confirmed=False if is_interactive else None)
    except UnknownResourceError as error:
        if not is_interactive:
            raise ClaimgraphError(f"{error}; add --yes to link to it anyway") from error
        prompt = f"{base.format_error(error)}. Link anyway? [y/N] "
        print(prompt, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ClaimgraphError("the link was not confirmed; nothing changed") from error
    return link_names([name], resource, is_confirmed=True)


def _format_corrections(include_undone: bool) -> str:
    from pipeline.models import Correction

    rows = Correction.objects.order_by("id")
    return join_printable_lines(
        [
            f"{row.id:>4}  {row.created_at:%Y-%m-%d}  {'(undone) ' * bool(row.undone_at)}"
            f"{row.description}"
            for row in (rows if include_undone else rows.filter(undone_at=None))
        ]
    )


class Command(base.Command):
    help = """Correct nodes, claims and stories. Corrections persist across runs.

A NODE is given by its label, another of its names, or its id. A CLAIM is given by its id, or as
"SUBJECT | PREDICATE | OBJECT". A STORY is given by its id.

examples:
  claimgraph correct merge "the Fed" "Federal Reserve"
  claimgraph correct split "Paris Hilton" Paris        this name gets a node of its own
  claimgraph correct link CVS CVS_Pharmacy
  claimgraph correct unlink "Typhoid fever"
  claimgraph correct hide video                        a node, with all its claims
  claimgraph correct hide question remain              one claim
  claimgraph correct separate storm batter Oslo        this wording gets a claim of its own
  claimgraph correct join "Voss | go" "Voss | quit"    the first claim becomes part of the second
  claimgraph correct merge-story 3fa94c01d27be650 90b1e57a6c3d48f2
  claimgraph correct split-story 90b1e57a6c3d48f2 pilot    its posts with this word become a story
  claimgraph correct rename-story 90b1e57a6c3d48f2 "The ferry sank"
  claimgraph correct hide-story 90b1e57a6c3d48f2
  claimgraph correct list
  claimgraph correct undo 3
  claimgraph correct redo 3"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=_USAGE)
        parser.add_argument("words", nargs="*", metavar="ARGUMENT", help="see the examples")
        parser.add_argument(
            "--yes", action="store_true", help="link to a resource that no local index has"
        )
        parser.add_argument(
            "--all", action="store_true", dest="include_undone", help="list undone corrections too"
        )

    def handle(self, *, action: str, words: list[str], **options: Any) -> str:
        from pipeline.store import claim_corrections, corrections, story_corrections
        from pipeline.store.lookup import find_described_claim, find_node, find_variants
        from pipeline.store.refresh import open_graph
        from pipeline.store.story_lookup import resolve_story

        if len(words) not in [len(usage.split()) for usage in _USAGE[action]]:
            usages = " or ".join(_USAGE[action]) or "nothing more"
            raise ClaimgraphError(f"`correct {action}` takes {usages}; quote names with spaces")
        open_graph()
        match action, words:
            case "merge", [node, into]:
                correction = corrections.merge_nodes(find_node(node), find_node(into))
            case "split", [node, name]:
                correction = corrections.split_name(find_node(node), name)
            case "link", [name, resource]:
                correction = _link_name(name, resource, options["yes"])
            case "unlink", [node]:
                correction = corrections.unlink_node(find_node(node))
            case "hide", [node]:
                correction = corrections.hide_node(find_node(node))
            case "hide", [subject, predicate, *objects]:
                correction = claim_corrections.hide_claim(
                    find_node(subject), predicate, *map(find_node, objects)
                )
            case "separate", _:
                correction = claim_corrections.separate_wording(find_variants(*words)[0])
            case "join", _:
                correction = claim_corrections.join_claims(*map(find_described_claim, words))
            case "merge-story", _:
                correction = story_corrections.merge_stories(*map(resolve_story, words))
            case "split-story", [story, text]:
                correction = story_corrections.split_story(resolve_story(story), text)
            case "rename-story", [story, label]:
                correction = story_corrections.rename_story(resolve_story(story), label)
            case "hide-story", [story]:
                correction = story_corrections.hide_story(resolve_story(story))
            case "undo", [number]:
                if corrections.set_correction_undone(number, True):
                    return f"Undid correction {number}."
                return f"Correction {number} is already undone."
            case "redo", [number]:
                if corrections.set_correction_undone(number, False):
                    return f"Redid correction {number}."
                return f"Correction {number} is already in effect."
            case _:
                return _format_corrections(options["include_undone"])
        return join_printable_lines([f"Correction {correction.id}: {correction.description}."])
