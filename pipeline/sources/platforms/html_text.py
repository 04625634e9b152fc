"""Conversion of a post's HTML into text."""

from html.parser import HTMLParser
from typing import Any

from pipeline.sources.platforms.base import format_blockquote

_BREAKS = {"p": "\n\n", "li": "\n", "pre": "\n\n", "h1": "\n\n", "h2": "\n\n", "h3": "\n\n"}


class _HtmlTextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._quote_start = self._quote_depth = 0

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if tag == "br":
            self.parts.append("\n")
        elif tag == "blockquote":
            self._quote_start = self._quote_start if self._quote_depth else len(self.parts)
            self._quote_depth += 1

    def handle_endtag(self, tag: str) -> None:
        self.parts.append(_BREAKS.get(tag, ""))
        if tag == "blockquote" and self._quote_depth:
            self._quote_depth -= 1
            if not self._quote_depth:
                start = self._quote_start
                self.parts[start:] = [format_blockquote("".join(self.parts[start:]))]

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def extract_text(html: Any) -> str:
    parser = _HtmlTextExtractor()
    parser.feed(str(html or ""))
    parser.close()
    return "".join(parser.parts).strip()
