"""Help-desk text without what surrounds the message: markup, quoted replies and shared footers.

An export holds a copy of this file, so it imports nothing of handful's.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence

TIDYING = 1
"""Raise this when a change here changes any text."""

_HTML = re.compile(r"(?i)</(p|div|span|td|a|b|i|li|body|html|strong|font|blockquote)>|<br\s*/?>")
_UNSEEN = "head, script, style"
_NOT_THE_MESSAGE = f"{_UNSEEN}, blockquote, .gmail_quote, .gmail_signature"
_BLOCKS = "p, div, br, tr, td, li, h1, h2, h3, blockquote, hr"
# All below one of these is an earlier message or a signature.
_REST = re.compile(
    r"(?m)^[ \t>]{0,9}("
    r"(On|Am|Le|El|Op|Il) [^\n]{5,200}?\s"
    r"(wrote|schrieb|a écrit|escribió|schreef|ha scritto)[^\n]{0,100}:[ \r]*$"
    r"|-{2,20} ?(Original Message|Ursprüngliche Nachricht) ?--"
    r"|(From|Von|De) ?: [^\n]{0,200}\n(Sent|Date|Gesendet|Envoyé|Enviado) ?: "
    r"|-- \r?$|Sent from my \w+( \w+)?\r?$)"
)
_QUOTED_LINE = re.compile(r"(?m)^[ \t]{0,9}>.*\n?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_FEWEST_CHARACTERS = 10
_SHARE_OF_TEXTS, _SHARE_OF_CLASSES = 0.3, 0.8


def _visible_text(html: str, unwanted: str, blocks: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    for node in reversed(page.css(unwanted)):
        node.decompose()
    for node in page.css(blocks):
        node.insert_before("\n")
        node.insert_after("\n")
    return page.text()


def message_of(text: str, visible: Callable[[str, str, str], str] = _visible_text) -> str:
    """Return what the writer wrote. Where that is next to nothing, the quotation is the message."""
    if _HTML.search(text):
        own = _single_spaced(visible(text, _NOT_THE_MESSAGE, _BLOCKS))
        if len(own) < _FEWEST_CHARACTERS:
            own = _single_spaced(visible(text, _UNSEEN, _BLOCKS))
        text = own or text
    rest = _REST.search(text)
    own = _QUOTED_LINE.sub("", text[: rest.start()] if rest else text).strip()
    return own if len(own) >= _FEWEST_CHARACTERS else text


def sentence_keys(message: str) -> set[str]:
    """Return the sentences that could be a footer. A message of one sentence has none."""
    return set(map(_key, sentences)) if len(sentences := _sentences(message)) > 1 else set()


def shared_sentences(messages: Sequence[set[str]], labels: Sequence[Hashable]) -> tuple[str, ...]:
    """Return the `sentence_keys` that many texts of nearly every class have."""
    holders = defaultdict(list)
    for keys, label in zip(messages, labels, strict=True):
        for key in keys:
            holders[key].append(label)
    classes = len(set(labels))
    # With one class, only what every text has can be told from the class's own words.
    fewest = max(len(messages) * (_SHARE_OF_TEXTS if classes > 1 else 1), 2)
    return tuple(
        key
        for key, found in sorted(holders.items())
        if len(found) >= fewest and len(set(found)) > _SHARE_OF_CLASSES * classes
    )


def without_sentences(message: str, shared: Collection[str]) -> str:
    sentences = _sentences(message) if shared else []
    kept = [sentence for sentence in sentences if _key(sentence) not in shared]
    return " ".join(kept) if 0 < len(kept) < len(sentences) else message


def _single_spaced(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def _sentences(message: str) -> list[str]:
    return list(filter(None, map(str.strip, _SENTENCE_END.split(message))))


def _key(sentence: str) -> str:
    """A footer may hold a ticket's long number. A short one, such as a rating, may matter."""
    return re.sub(r"\d{4,}", "0", " ".join(sentence.split()))
