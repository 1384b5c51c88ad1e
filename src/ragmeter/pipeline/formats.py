"""Turn a file's bytes into text. Each reader raises ValueError with the reason when it cannot."""

import hashlib
import io
import logging
import re
from html.parser import HTMLParser

from charset_normalizer.utils import any_specified_encoding

from ragmeter.errors import describe, import_extra
from ragmeter.parsing.encoding import decode
from ragmeter.text.sentences import word_set

_FRONT_MATTER = re.compile(r"\A---\n(?P<fields>[\w-]+:.*?)\n---\n", re.DOTALL)
_TITLE = re.compile(r"""^title:[ \t]*["']?(?P<title>.+?)["']?[ \t]*$""", re.MULTILINE)
_HEAD_BYTES = 2048  # where a page declares its encoding
_UNSEEN = frozenset({"script", "style", "template", "noscript", "nav", "svg"})
_PARAGRAPHS = word_set(
    "address article aside blockquote dl div figure footer form header hr main ol p pre section "
    "table ul h1 h2 h3 h4 h5 h6 title"
)
_OPENINGS = {
    "br": "\n",
    "dt": "\n",
    "dd": "\n",
    "li": "\n- ",
    "tr": "\n",
    "td": " | ",
    "th": " | ",
    "title": "\n\n# ",
} | {f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)}

_pdf_texts: dict[bytes, str] = {}


def plain_text(data: bytes, encoding: str | None = None) -> str:
    try:
        text = decode(data, encoding)
    except ValueError as error:
        raise ValueError(f"it {error}") from None
    if "\0" in text:
        raise ValueError("it holds binary data")
    return text.replace("\r\n", "\n")


def markdown_text(data: bytes) -> str:
    """Return the Markdown as written, but with front matter reduced to its title."""
    text = plain_text(data)
    front = _FRONT_MATTER.match(text)
    if not front:
        return text
    title = _TITLE.search(front["fields"])
    return (f"# {title['title']}\n\n" if title else "") + text[front.end() :].lstrip("\n")


def html_text(data: bytes) -> str:
    """Return what a reader sees, with headings, list items and table rows marked as in Markdown."""
    page = _Page()
    page.feed(plain_text(data, any_specified_encoding(data, _HEAD_BYTES)))
    page.close()
    lines = (line.strip() for line in "".join(page.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def pdf_text(data: bytes) -> str:
    """Remembered by content, since it is slow and every variant of a sweep reads the corpus."""
    digest = hashlib.sha256(data).digest()
    if digest not in _pdf_texts:
        _pdf_texts[digest] = _extract_pdf(data)
    return _pdf_texts[digest]


def _extract_pdf(data: bytes) -> str:
    pypdf = import_extra("pypdf", "pipeline", "Reading a PDF")
    logger = logging.getLogger("pypdf")
    quiet = logging.NullHandler()  # pypdf prints each flaw that it gets past
    logger.addHandler(quiet)
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages]
    except Exception as error:  # a damaged file fails in pypdf with any type
        raise ValueError(f"the PDF cannot be read ({describe(error)})") from error
    finally:
        logger.removeHandler(quiet)
    text = "\n\n".join(pages)
    if not text.strip():
        raise ValueError("the PDF has no text layer; a scan needs OCR first")
    return text


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = 0
        self._preformatted = False
        self._rows = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in _UNSEEN
        self._preformatted |= tag == "pre"
        self._rows = 0 if tag == "table" else self._rows + (tag == "tr")
        if tag == "tr" and self._rows == 2 and not self._unseen:
            self.parts.append("\n| --- |")
        if not self._unseen:
            self.parts.append(_OPENINGS.get(tag, "\n\n" if tag in _PARAGRAPHS else ""))

    def handle_endtag(self, tag: str) -> None:
        self._preformatted &= tag != "pre"
        if tag in _UNSEEN:
            self._unseen = max(self._unseen - 1, 0)
        elif tag in _PARAGRAPHS:
            self.parts.append("\n\n")
        elif tag == "tr" and not self._unseen:
            self.parts.append(" |")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data if self._preformatted else re.sub(r"\s+", " ", data))
