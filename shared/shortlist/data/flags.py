"""The many spellings of true and false in attribute values."""

_WORDS = {"true": True, "yes": True, "false": False, "no": False}
_LETTERS = {"1": True, "t": True, "y": True, "0": False, "f": False, "n": False}
_STORED = {spell(word): word for word in ("true", "false") for spell in (str.title, str.upper)}


def truth_of(text: str, abbreviated: bool = False) -> bool | None:
    """Return the flag that a text spells, if any. A letter or digit counts only with `abbreviated`."""
    lower = text.lower()
    return _WORDS.get(lower, _LETTERS.get(lower) if abbreviated else None)


def normalised_flag(text: str) -> str:
    """Spell `True` and `FALSE` as a flag that was sent live is stored. Any other text is returned as it is."""
    return _STORED.get(text, text)
