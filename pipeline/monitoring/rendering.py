"""A brief as HTML, as Markdown, and as the JSON body of a webhook request."""

import html
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.template import Context, Engine

from pipeline.graph.styles import STANCE_COLORS
from pipeline.monitoring.briefs import Brief, Quote

_TEMPLATE_PATH = Path(__file__).with_name("brief.html")
# The characters that can start inline markup. No text from a post starts a line.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_UNSAFE_URL_CHARACTERS = re.compile(r"[\s<>()\\|]")
# After "@", it keeps a chat service from reading a post's "@channel" as a mention.
_WORD_JOINER = "\u2060"


def render_html(brief: Brief) -> str:
    template = Engine().from_string(_TEMPLATE_PATH.read_text(encoding="utf-8"))
    context = Context({"brief": brief, "colors": STANCE_COLORS}, use_l10n=False)
    return str(template.render(context))


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)


def _escape_url(url: str) -> str:
    return _UNSAFE_URL_CHARACTERS.sub(lambda match: "%" + match[0].encode().hex("%"), url)


def _format_quote(quote: Quote) -> Iterator[str]:
    prefix = "**Possible denial:** " * quote.is_denial
    link = f" · [original]({_escape_url(quote.url)})" if quote.url else ""
    yield f"  > {prefix}“{_escape_markdown(quote.text)}”"
    yield f"  > — {_escape_markdown(quote.attribution)}{link}"
    yield ""


def render_markdown(brief: Brief) -> str:
    lines = [f"# {brief.title}", "", _escape_markdown(brief.summary), ""]
    for section in brief.sections:
        lines += [f"## {section.title}", ""]
        for entry in section.entries:
            heading = f"**“{_escape_markdown(entry.heading)}”** · " if entry.heading else ""
            lines += [f"- {heading}{entry.description}", ""]
            lines += [line for quote in entry.quotes for line in _format_quote(quote)]
        if section.omitted_count:
            lines += [f"And {section.omitted_count:,} more.", ""]
    return "\n".join(lines)


def build_webhook_payload(brief: Brief) -> dict[str, Any]:
    """Return the brief with a `text` digest, which is the field that Slack and Mattermost show."""
    lines = [brief.title]
    for section in brief.sections:
        for entry in section.entries:
            quote = entry.quotes[0]
            text = f"{entry.heading}: " * bool(entry.heading) + quote.text
            text = html.escape(text, quote=False).replace("@", f"@{_WORD_JOINER}")
            lines.append(f"• {section.title}: {text} {_escape_url(quote.url or '')}".strip())
    return {"text": "\n".join(lines), **asdict(brief)}
