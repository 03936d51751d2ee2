"""What a search for a part of an id matches."""

import unicodedata

# Unicode doesn't count these as a letter with a mark.
_STRUCK = str.maketrans("øłđħ\N{LATIN SMALL LETTER DOTLESS I}", "oldhi")


def folded(text: str) -> str:
    """Without letter case, accents, or spaces at its ends.

    >>> folded(" Zürich, Łódź ")
    'zurich, lodz'
    """
    if text.isascii():  # as nearly all ids are, of which a search may read very many
        return text.lower().strip()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_STRUCK)
    return "".join(each for each in letters if not unicodedata.combining(each)).strip()
