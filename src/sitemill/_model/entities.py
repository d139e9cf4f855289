"""How characters are spelled in plain XML."""

ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
# Those with numbers are what WordPress, Django and Go write.
ENTITIES = {entity: character for character, entity in ESCAPES.items()} | {
    "&#038;": "&",
    "&#38;": "&",
    "&#x26;": "&",
    "&#039;": "'",
    "&#39;": "'",
    "&#x27;": "'",
    "&#34;": '"',
}
ANY_ENTITY = "|".join(ENTITIES)
NEVER_PLAIN = r"<>&\x00-\x08\x0b-\x1f\x{fffd}-\x{ffff}"  # For a character class in Polars.
