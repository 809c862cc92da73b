"""Fonts for users' text in any script. A character that no installed font has is spelt out, not boxed."""

from functools import cache

from matplotlib import font_manager, ft2font

MAIN_FAMILY = "DejaVu Sans"  # comes with matplotlib, and covers Latin, Greek and Cyrillic
_fallbacks: list[str] = []


def families() -> list[str]:
    """All that `drawable` has needed so far."""
    return [MAIN_FAMILY, *_fallbacks]


def drawable(text: str) -> str:
    return "".join(c if c.isascii() or _family_of(c) else f"<{ord(c):04X}>" for c in text)


def font_file(text: str) -> str:
    """For a library without fallbacks: the font of the text's last unusual character."""
    unusual = [
        family for c in text if not c.isascii() and (family := _family_of(c)) not in (None, MAIN_FAMILY)
    ]
    return _file(unusual[-1] if unusual else MAIN_FAMILY)


@cache
def _family_of(character: str) -> str | None:
    installed = sorted({font.name for font in font_manager.fontManager.ttflist if _is_for_text(font)})
    for family in [*families(), *installed]:
        if ord(character) in _characters(family):
            if family not in families():
                _fallbacks.append(family)
            return family
    return None


def _is_for_text(font: font_manager.FontEntry) -> bool:
    is_regular = font.weight in (400, "normal") and font.style == "normal"
    return is_regular and not any(word in font.name for word in ("Last Resort", "Emoji", "STIX", "cm"))


def _file(family: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family]))


@cache
def _characters(family: str) -> frozenset[int]:
    return frozenset(ft2font.FT2Font(_file(family)).get_charmap())
