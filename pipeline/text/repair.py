"""Repair of encoding errors and removal of inline markup. Every step preserves the text length."""

import re

# Follows a repaired character, once for each further character of the sequence that it replaces.
# It is a Unicode noncharacter.
PADDING = "\ufdd0"
ZERO_WIDTH_SPACE = "\u200b"

_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]{2,}")
# How R and Python print a character that they cannot encode.
_ESCAPED_CHARACTER = re.compile(r"<U\+(000[\dA-F]{5}|[\dA-F]{4})>|\\u([\dA-Fa-f]{4})")
# No decoder can restore these apostrophes, but the letters around them identify a contraction.
_LOST_APOSTROPHE = re.compile(
    r"""
      (?<=n) (?: (?<=don|can|won|ain|isn|ven|ren|ldn|stn) | (?<=didn|oesn|wasn|hasn|hadn|eedn) )
      (?!['’]t) (?: [^\x00-\x7f] | [?'"\\ ] | \\x[\da-f]{2} | <[\da-f]{2}> ){1,9} (?=t\b(?![-.]\w))
    | (?<=[a-z]) (?: \ufffd{1,3} | \?(?=s\s) ) (?=(?:s|d|m|re|ve|ll)\b)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LOST_APOSTROPHE_HINT = re.compile(
    r"[nN][^\s\w'’]|[nN](?: [tT]\b|[^\x00-\x7f’]|['’][^tT])|\ufffd|\?s"
)
_HTML_TAG = re.compile(
    r"""
      (?P<deleted> <(?P<name>s|del|strike)> [^<]{0,500} </(?P=name)> )
    | </? (?: (?P<block> p|br|div|li|ul|ol|h[1-6]|hr|blockquote|tr|td|pre )
            | a|b|i|u|em|strong|span|font|small|big|sub|sup|mark|code|img )
      (?: \s+ [\w-]+ = (?: "[^"<>]*" | '[^'<>]*' | [^\s"'<>]+ ) ){0,12} \s* /?>
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MARKDOWN_EMPHASIS = re.compile(
    r"(?=[*_~])(?<![\w*/@#=-])(\*{1,3}|_{1,2}|~~)([^\W_](?:[^*_~\n]{0,300}[^\s*_~])?)\1(?![\w*])"
)
_CROSS_MARK = re.compile(r"(?m)^[ \t]*[❌✗✘✖❎]|[❌✗✘✖❎](?=\ufe0f?[ \t]*$)")
_CHECK_MARK = re.compile("[✅✔✓☑]")


def _pad(character: str, match: re.Match[str]) -> str:
    return character.ljust(len(match[0]), PADDING)


def _repair_mojibake(text: str) -> str:
    import ftfy.badness  # slow to import, and most commands clean no text

    def decode_run(match: re.Match[str]) -> str:
        decoded = ftfy.fix_encoding(match[0])
        if decoded == match[0]:
            return decoded
        # Each character was misread as one character per UTF-8 byte.
        aligned = "".join(
            character.ljust(len(character.encode(errors="replace")), PADDING)
            for character in decoded
        )
        return _pad(aligned if len(aligned) <= len(match[0]) else decoded, match)

    return _NON_ASCII_RUN.sub(decode_run, text) if ftfy.badness.is_bad(text) else text


def _decode_escape(match: re.Match[str]) -> str:
    return _pad(chr(int(match[1] or match[2], 16)), match)


def _mask_html_tag(match: re.Match[str]) -> str:
    return ("\n" if match["block"] else ZERO_WIDTH_SPACE) * len(match[0])


def _mask_emphasis(match: re.Match[str]) -> str:
    if match[1] == "~~":
        return ZERO_WIDTH_SPACE * len(match[0])
    return match[2].center(len(match[0]), ZERO_WIDTH_SPACE)


def repair_text(text: str) -> str:
    """Return `text` with encoding errors repaired, and HTML tags and Markdown emphasis masked.

    Struck-through text is masked too, since its author has retracted it.
    """
    if not text.isascii():
        if _NON_ASCII_RUN.search(text):
            text = _repair_mojibake(text)
        # Cleaning removes emoji but not "×", so the rules can see which line is marked as false.
        if _CHECK_MARK.search(text):
            text = _CROSS_MARK.sub(lambda match: "×".rjust(len(match[0])), text)
    if "<U+" in text or "\\u" in text:
        text = _ESCAPED_CHARACTER.sub(_decode_escape, text)
    if _LOST_APOSTROPHE_HINT.search(text):
        text = _LOST_APOSTROPHE.sub(lambda match: _pad("'", match), text)
    if "<" in text:
        text = _HTML_TAG.sub(_mask_html_tag, text)
    has_emphasis = "*" in text or "_" in text or "~~" in text
    return _MARKDOWN_EMPHASIS.sub(_mask_emphasis, text) if has_emphasis else text
