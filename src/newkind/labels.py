"""What makes two labels the same."""

import unicodedata

from newkind import limits
from newkind.errors import InvalidInput

NONE_OF_THESE = "none"
"""The class id of the photos that were taught as "none of these"."""

# Pasted text often ends in these, and str.strip() does not count them as space.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))


def clean_label(text: str) -> str:
    """The label as it is stored: composed Unicode, with single spaces between its words and none around them."""
    label = " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())
    if not label:
        raise InvalidInput("The label is empty. Give the class a name, such as label=oat milk.")
    if len(label) > limits.LABEL_CHARACTERS:
        raise InvalidInput(f"The label has {len(label)} characters; the limit is {limits.LABEL_CHARACTERS}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
        raise InvalidInput(f"The label {label!r} holds a control character or is not valid Unicode. Remove it.")
    return label


def label_key(label: str) -> str:
    """Labels with the same key name the same class."""
    return unicodedata.normalize("NFC", clean_label(label).casefold())


def unaccented(text: str) -> str:
    """For searching, where "creme" should find "crème"."""
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
