"""Which language a text is in, and whether the encoders know it."""

import re

import pycld2

MULTILINGUAL = frozenset(
    "ar bg ca cs da de el en es et fa fi fr gl gu hi hr hu hy id it iw ja ka ko ku lt lv mk mn mr "
    "ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh "
    # The identifier often takes Norwegian and Croatian for these close neighbours.
    "nn bs".split()
)
"""The languages of the multilingual encoder, in the identifier's codes."""

_ENOUGH_CHARACTERS = 2000
_NOT_PROSE = re.compile(r"https?://\S+|[\W\d_]+")
_LATIN = re.compile(r"[a-zA-Z]")


def language_of(text: str) -> str | None:
    """Return a code such as "en", None where it is too short to tell, or "" if it has no words."""
    if not any(map(str.isalnum, text)):
        return ""
    sample = text[:_ENOUGH_CHARACTERS]
    if not sample.isprintable():
        sample = "".join(char if char.isprintable() else " " for char in sample)
    # In another script even two letters show that the text is not English, so a guess will do.
    letters = "" if sample.isascii() else _NOT_PROSE.sub("", sample)
    is_other_script = 2 * len(_LATIN.findall(letters)) < len(letters)
    # Without the hint, one short English text in a thousand is taken for Danish or Klingon.
    _, _, found = pycld2.detect(
        sample, isPlainText=True, bestEffort=is_other_script, hintLanguage="ENGLISH"
    )
    code = found[0][1].partition("-")[0]
    # Scots and these creoles are what it makes of informal English.
    return None if code == "un" else "en" if code in ("sco", "bi", "zzp") else code
