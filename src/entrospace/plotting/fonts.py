"""Fallback fonts for missing glyphs, and a font subset that speeds up PDF output."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

DEFAULT_FONT = "DejaVu Sans"
# ASCII and what figures add to it. A dollar sign may start mathematics, which needs other glyphs.
_COMMON_CHARS = {*map(chr, range(32, 127)), *"\n\N{MINUS SIGN}\N{HORIZONTAL ELLIPSIS}"} - {"$"}


def add_fallbacks(artist: Artist) -> bool:
    """Add fallback families for the glyphs that texts lack. Return True if any was added."""
    texts = artist.findobj(Text)
    missing = frozenset(
        char
        for text in texts
        if not text.get_text().isascii()
        for char in text.get_text()
        if not char.isspace()
        and not font_manager.get_font(_find_font_file(text)).get_char_index(ord(char))
    )
    families = _find_covering_families(missing) if missing else ()
    for text in texts if families else ():
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    return bool(families)


@contextmanager
def use_subset_font(texts: Sequence[Text]) -> Iterator[None]:
    """Use a subset of the default font for `texts`, if it has all of their glyphs.

    For each PDF, matplotlib parses the whole font to select the glyphs to embed. With the 6000
    glyphs of DejaVu Sans, that is a quarter of the rendering time.
    """
    full_path = font_manager.findfont(DEFAULT_FONT)
    fonts = [text.get_fontproperties() for text in texts]
    if any(font.get_file() for font in fonts) or not all(
        _find_font_file(text) == full_path and _COMMON_CHARS.issuperset(text.get_text())
        for text in texts
    ):
        yield
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        subset_path = Path(directory, "small.ttf")
        subset_path.write_bytes(_build_font_subset(full_path))
        for font in fonts:
            font.set_file(subset_path)
        yield
        for font in fonts:
            font.set_file(None)


@cache
def _build_font_subset(path: str) -> bytes:
    options = subset.Options(glyph_names=True, recommended_glyphs=True)
    options.drop_tables += ["FFTM", "MATH"]
    options.layout_scripts, options.layout_features = ["DFLT", "latn"], ["kern", "liga"]
    subsetter, file = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text="".join(_COMMON_CHARS))
    with subset.load_font(path, options) as font:
        subsetter.subset(font)
        font.save(file)
    return file.getvalue()


def _find_font_file(text: Text) -> str:
    return font_manager.findfont(text.get_fontproperties())


@cache
def _find_covering_families(chars: frozenset[str]) -> tuple[str, ...]:
    """Find font families that cover `chars`, preferring regular sans-serif ones.

    The files are searched, since matplotlib's cache omits fonts installed after its creation.
    """
    uncovered, families = set(chars), []
    for path in sorted(font_manager.findSystemFonts(), key=_rank_font):
        try:
            font = FT2Font(path)
        except OSError, RuntimeError:
            continue
        covered = {char for char in uncovered if font.get_char_index(ord(char))}
        if covered and font.scalable:
            font_manager.fontManager.addfont(path)
            families.append(font.family_name)
            uncovered -= covered
        if not uncovered:
            break
    return tuple(families)


def _rank_font(path: str) -> tuple[bool, bool, str]:
    name = Path(path).name.lower()
    return "sans" not in name, "regular" not in name, name
