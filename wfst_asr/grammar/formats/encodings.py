"""From a grammar file's bytes to text, in the encoding that the file declares."""

import codecs
import re

from wfst_asr.errors import GrammarError

# UTF-32's marks begin with UTF-16's. XML and ABNF may also be told by their first character.
_SIGNATURES = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "UTF-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "UTF-16"),
    ((b"<\0", b"#\0"), "UTF-16LE"),
    ((b"\0<", b"\0#"), "UTF-16BE"),
)
_DECLARATION = re.compile(
    rb"""\s*(?: \#\s*(?:JSGF|ABNF)[ \t]*(?:v[ \t]*)?[\d.]+[ \t]+
                (?![a-z]{2}(?:[-_][a-z]{2})?[\s;]) ([^\s;]+)
              | <\?xml[^>]*?encoding\s*=\s*["']([^"']*) )""",
    re.IGNORECASE | re.VERBOSE,
)
_ALIASES = {"JIS": "iso2022_jp", "WINDOWS-31J": "cp932"}
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")
UNDECODED = re.compile("[\ud800-\udfff]")


def decode(data: bytes) -> str:
    """UTF-8 keeps its bad bytes for `check_decoded`, as they do no harm in a comment."""
    encoding = next((name for starts, name in _SIGNATURES if data.startswith(starts)), None)
    if encoding is None:
        declared = _DECLARATION.match(data[:300])
        encoding = (declared[1] or declared[2] or b"").decode("latin-1") if declared else ""
        # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        if encoding.upper().replace("-", "") in ("", "UTF8", "UTF16"):
            return data.decode(errors="surrogateescape")
    try:
        codec = codecs.lookup(_ALIASES.get(encoding.upper(), encoding)).name
        if codec in _NOT_CHARSETS:
            raise LookupError(codec)
        return data.decode(codec)
    except UnicodeDecodeError as error:
        raise _misencoded(encoding, data.count(b"\n", 0, error.start) + 1) from error
    except (LookupError, ValueError) as error:
        raise GrammarError(f"the header names an unknown encoding, {encoding}", line=1) from error


def check_decoded(text: str, line: int = 1) -> None:
    if found := UNDECODED.search(text):
        raise _misencoded("UTF-8", line + text.count("\n", 0, found.start()))


def _misencoded(encoding: str, line: int) -> GrammarError:
    return GrammarError(
        f"this is not {encoding} text; save the file as UTF-8, or name its encoding, such as "
        "ISO-8859-1, in the header",
        line=line,
    )
