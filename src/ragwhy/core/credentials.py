"""Finds credentials in text by their shape, or by the name that stands beside them. Every pattern takes linear time.

All the text of a run is scanned, so each search starts with a cheap test that rules out ordinary text.
"""

import re
import string
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress

from ragwhy.core.secret_names import (
    CREDENTIAL_NAME,
    PLACEHOLDER,
    SECRET_NAME,
    SHORTEST,
    is_opaque,
    is_secret,
    is_secret_parameter,
)

Span = tuple[int, int]

_VAGUE_NAMES = ("key", "token", "header", "headers")
_PASSWORD = re.compile(r"(?i)passw(?:or)?d$")
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
# Terms such as "12-character" and "SHA256" mix letters and digits, as a password does.
_TECHNICAL_TERM = re.compile(r"\d{1,4}\+?-[a-z-]+|[A-Z]{2,7}-?\d{1,3}|OAuth.{1,4}|[Bb]ase\d\d\S*")

_WORD_OR_NUMBER = re.compile(r"[A-Za-z]+(?:[-'’][A-Za-z]+)*|\d{1,3}(?:[-+]\d{0,3})?")

# Every known key has a long run of these characters. Translating them all to "a" makes such a run quick to find.
_ALL_TO_A = bytes(ord("a") if chr(c) in f"{string.ascii_letters}{string.digits}_-+/*" else 32 for c in range(256))
_LONG_RUN = b"a" * 15
_BASE64 = "[A-Za-z0-9+/]"
_GAP = r"(?:\\{1,4}[nr]|[^A-Za-z0-9/]){1,40}?"  # Line breaks, quotes or diff marks between a key's lines.
_PEM_END = "-----END[A-Z ]{1,30}KEY[A-Z ]{0,6}-----"
_KNOWN_KEY = re.compile(
    r"""
    (?<![\w-])eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*  # a JWT
    | (?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%\w\w))(?:
        sk-(?=[\w-]{0,40}?(?:[A-Za-z0-9]{12}|\*{4}))[\w*-]{12,} | AIza[\w-]{16,} | ya29\.[\w.-]{20,}
        | (?:AKIA|ASIA)[A-Z0-9]{16} | (?:gh[pousr]|hf|gsk|npm|r8|whsec|[sr]k_live|[sr]k_test)_[A-Za-z0-9]{20,}
        | (?:github_pat|pcsk|lsv2|pylf)_\w{20,} | (?:glpat|xox[abprs]|nvapi|pypi(?=-Ag))-[\w-]{16,}
        | (?:xai|pplx|tvly)-[A-Za-z0-9]{20,}
    )
    """,
    re.VERBOSE,
)
_KNOWN_KEY_HINT = re.compile(r"eyJ|k[-_]|AIza|ya29|A[KS]IA|gh._|hf_|npm_|r8_|sec_|pat[-_]|v2_|lf_|xox|[pa]i-|lx-|ly-")
_PEM_START = re.compile(
    rf"-----BEGIN[A-Z ]{{1,30}}PRIVATE KEY[A-Z ]{{0,6}}-----(?:{_GAP}{_BASE64}{{12,}}+=*+)++"
    rf"(?:(?:{_GAP}{_BASE64}{{1,11}}+=*+)?{_GAP}{_PEM_END})?"
)
# A hunk or a passage may have only the middle of a key. Its lines have a fixed width and, unlike hashes, mixed case.
_PEM_LINES = re.compile(
    rf"(?:(?<![\w/\\])|(?<=\\n))(?=[0-9a-z+/]{{0,40}}[A-Z])(?=[0-9A-Z+/]{{0,40}}[a-z])(?=[A-Za-z+/]{{0,75}}\d|.{{64}}$)"
    rf"(?P<secret>{_BASE64}{{64}}(?:{_BASE64}{{6}}){{0,2}})(?![\w/+=.-])"
    rf"(?:{_GAP}(?P<last>{_BASE64}{{2,69}}+(?:=++|(?={_GAP}-----END))))?",
    re.MULTILINE,
)
_PEM_LAST = re.compile(
    rf"(?<![\w+/])(?P<secret>{_BASE64}{{12,77}}+=*+)(?={_GAP}-----END[A-Z ]{{1,30}}PRIVATE KEY)",
)
_URL_LOGIN = re.compile(
    r"""://(?P<secret>[^/\s?#"':]{0,100}+:[^/\s?#"']{1,200}|[^/\s?#"':]{8,300}"""
    r"""|[^/\s:@]{0,100}+:(?!\d+[/?#])[^\s@"',]{1,200}+)(?=@)"""
)
# A webhook's URL is its password. For a service that is not listed, the URL must end in a long generated part.
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/\w+/|hooks\.zapier\.com/hooks/|discord(?:app)?\.com/api/(?:v\d+/)?webhooks/"
    r"|\.office(?:365)?\.com/webhook\w*/|api\.telegram\.org/bot"
    r"|hooks?[./](?:[\w.-]{1,60}/){0,4}(?=[\w-]{0,40}?[A-Za-z0-9]{20})(?=[A-Za-z_-]{0,60}\d))"
    r"(?P<secret>[\w/@:-]{12,})"
)
_CURL_LOGIN = re.compile(
    r"""(?<![\w-])(?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user)[ =,"'\\]{0,9}+"""
    r"""(?P<secret>[^\s:"'\\]{0,100}+:(?!//|\$|<)[^\s"'\\`]++|[\w-]{8,200}+(?=:[\s"']))"""
)
_LOGIN_TUPLE = re.compile(
    r"""(?:[Aa]uth|AUTH|(?i:credentials?|creds|login))[\\"']{0,8}+ ?[=:]?\s{0,20}[(\[]\s{0,20}(?:\w{1,20}=)?"""
    r"""(?:b?\\{0,7}["'][^"'\n]{0,100}+["']|[\w.]{1,60}+),\s{0,20}b?\\{0,7}["'](?P<secret>[^"'\n\\]{1,200}+)"""
    r"""\\{0,7}["'],?\s{0,20}[)\]]"""
)
_AUTH_SCHEME = re.compile(r"(?i)\b(?P<scheme>bearer|basic)(?: +|%20)(?P<value>[\w.~+/=-]{7,}[\w=])")
# Every name that may hold a secret contains one of these stems.
_STEMS = b"key token secret pass pwd credential auth cookie header jwt sig code=".split()
_PROSE_STEMS = _STEMS[:4]  # In text with none of _SIGNS, only these can introduce a secret, as in "the password is …".
_SIGNS = ":=|\"'>%\t\n"
_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_.-"
_LONGEST_NAME = 80
_NAME_AND_SIGN = re.compile(
    r"""
    (?P<name>[\w.-]{1,160}+)(?:\\*+["']\]?|\ provided|\*\*|`)?
    (?P<value_field>,?\s++[-+]?\ *+["']?value["']?(?=:))?  # as in Kubernetes
    (?P<sign>[ \t]*+(?::\ [\w.\[\]]{1,30}(?:\ \|\ None)?\ =|:=|=>|=(?!=)|%3[Dd]|:(?:\*\*(?=\ ))?|(?<=["']),)[ \t]*+
    | \ is:?\ | >(?=[^<\s]{1,200}+</) | [ \t]++(?!-))
    """,
    re.VERBOSE | re.ASCII,
)
_PAIR_OPENING = re.compile(r"""[(\[]b?\\{0,7}["']$""")
_NAME_FIELD = re.compile(r"""name["']?: *["']?\Z""")
_NEW_VALUE = re.compile(r"""\r?\n\+ *+"?value"?: *+["']?(?P<value>[^\r\n"']+)""")  # A diff shows it after the old one.
# A space alone assigns a value only in an option, a Dockerfile and a netrc file. A line may start with a diff's mark.
_ENV_OR_NETRC = re.compile(
    r"(?m)(?:^[-+]?[ \t]*+ENV|(?:(?<![a-z,] )machine\s++\S++|machine \w++[.-]\S++|^[-+ ]?default)"
    r"[\s+-]++login\s++\S++)[\s+-]++\Z"
)
_YAML_BLOCK = re.compile(r"[|>][-+\d]{0,2}+ *+(?:#.*+)?\s*?\n(?=[-+ ]( *+))(?P<lines>(?:[-+ ]\1.*+\n?|\r?\n)++)")
_BLOCK_LINE = re.compile(r"(?m)^[-+ ] *+(?P<value>[^\r\n]+)")
# The value is alone on its line, and is quoted or indented. That rules out nested keys and sentences.
_VALUE_LINE = re.compile(
    r"""[(\\]?[ \t\r]*+\n(?:[-+](?! \w))?[ \t]*+(?:[bruf]?(?P<quote>["']))?"""
    r"""(?P<value>(?(quote)(?:\\.|(?!(?P=quote)).)++|(?<=[ \t])[^\s"'`:=()\[\]{},]++=*+))"""
    r"""(?(quote)["'])[ ,;)}\]\\]*+(?=#|\r?$)""",
    re.MULTILINE,
)
_VALUE = re.compile(
    r"""
    (?:Secret\w{0,9}\(|\[)?[bruf]?(?P<quote>\\{0,7}["'])(?P<quoted>(?:\\.?|[^\\\n])*?)(?:(?P=quote)|$)
    | (?i:(?:bearer|basic|token|api-?key|key|negotiate|ntlm)\ +)?
      (?P<bare>(?:[^\s"'`&,;<>()\[\]{}\\]|`(?=\w)|&(?![\w.-]+=)|\(\w*+\))++)
    """,
    re.VERBOSE | re.MULTILINE,
)
# Some values have several parts: cookies, a signed request, or any scheme and its token.
_COMPOUND_VALUE = re.compile(
    r"""(?P<bare>(?:[\w-]++ )?[\w.-]++=[^\s;,"']*+(?:[;,] ?[\w.-]++(?:=[^\s;,"']*+)?)*+"""
    r"""|(?!Bearer|Basic)[A-Z][\w-]*+ (?=[A-Za-z]*+\d)[\w.~+/=:-]{8,})"""
)
_CALL = re.compile(r"[A-Za-z_][\w.]*+[(\[{]")
_VARIABLE = re.compile(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+|[A-Z]+(?:_[A-Z]+)+")
_LINE_END = re.compile(r"[ \t\r]*+(?:\n|\Z)")


def find(text: str) -> Iterator[Span]:
    """The spans of the credentials in a text, in no order. They may overlap."""
    lower = text.encode("ascii", "replace").lower()  # Unlike `str.lower`, this keeps every position.
    if _LONG_RUN in (runs := lower.translate(_ALL_TO_A)):
        yield from _by_shape(text, runs)
    if "-" in text and "PRIVATE KEY" in text:
        yield from (*_matches(_PEM_START, text), *_matches(_PEM_LAST, text))
    if "@" in text:
        yield from _matches(_URL_LOGIN, text)
    if "-" in text and b"curl" in lower:
        yield from _matches(_CURL_LOGIN, text)
    if "," in text and ('"' in text or "'" in text) and ("(" in text or "[" in text):
        yield from _matches(_LOGIN_TUPLE, text)
    if b"bearer" in lower or b"basic" in lower:
        yield from (match.span("value") for match in _AUTH_SCHEME.finditer(text) if _is_authorization(match))
    has_sign = any(map(text.__contains__, _SIGNS)) or ("-" in text and "--" in text)
    if stems := [stem for stem in (_STEMS if has_sign else _PROSE_STEMS) if lower.find(stem) >= 0]:
        yield from _by_name(text, lower, stems)
        if "|" in text or "\t" in text or ("," in text and "\n" in text):
            yield from _in_tables(text)


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    for match in pattern.finditer(text):
        parts = [match.span(name) for name in pattern.groupindex] or [match.span()]
        yield from (part for part in parts if not PLACEHOLDER.fullmatch(text[slice(*part)]))


def _by_shape(text: str, runs: bytes) -> Iterator[Span]:
    if _KNOWN_KEY_HINT.search(text):
        yield from _matches(_KNOWN_KEY, text)
    if "hook" in text or "telegram" in text:
        yield from _matches(_WEBHOOK, text)
    if b"a" * 64 in runs:
        yield from _matches(_PEM_LINES, text)


def _is_authorization(match: re.Match[str]) -> bool:
    """Whether "bearer" or "basic" is followed by a token, and is not English as in "basic plan"."""
    value = match["value"]
    if match["scheme"].lower() == "bearer":
        return not (re.fullmatch(r"[A-Za-z][a-z]{0,14}(?:-[a-z]{2,8})?", value) or PLACEHOLDER.fullmatch(value))
    with suppress(ValueError):
        pair = b64decode(value + "==").decode()
        return ":" in pair and pair.isprintable()
    return False


def _offsets(lower: bytes, stem: bytes) -> Iterator[int]:
    offset = -1
    while (offset := lower.find(stem, offset + 1)) >= 0:
        yield offset


def _by_name(text: str, lower: bytes, stems: list[bytes]) -> Iterator[Span]:
    """Find secret values beside their names: in headers, URLs, JSON, reprs, code, command lines and sentences."""
    position = below_end = 0
    for offset in sorted(offset for stem in stems for offset in _offsets(lower, stem)):
        if offset < position:
            continue
        before = text[max(position, offset - _LONGEST_NAME) : offset]
        start = offset - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        if not (named := _NAME_AND_SIGN.match(text, start)):
            continue
        name, sign, position = named["name"], named["sign"], named.end()
        if sign.isspace() and not (name.startswith("--") or _follows_env_or_login(text, start)):
            continue
        if named["value_field"] and not _NAME_FIELD.search(text, max(0, start - 20), start):
            continue
        if sign.strip() == "," and not _PAIR_OPENING.search(text, max(0, start - 10), start):
            continue
        is_parameter = sign == "=" and text.endswith(("?", "&", ";"), 0, start)
        if not (is_secret_parameter(name, "0" * SHORTEST) if is_parameter else SECRET_NAME.search(name)):
            continue
        if offset >= below_end and sign.strip().endswith((":", "=")) and (lines := _lines_below(named)):
            below_end = lines[-1].end()  # Names within these lines still count, but start no second pass over them.
            yield from (line.span("value") for line in lines if _is_secret_below(named, line))
            continue
        compound = _COMPOUND_VALUE.match(text, position) if name.lower().endswith(("cookie", "authorization")) else None
        if match := compound or _VALUE.match(text, position):
            part = "quoted" if match["bare"] is None else "bare"
            if is_secret_parameter(name, match[part]) if is_parameter else _is_assigned_secret(named, match, part):
                position = match.end()
                yield match.span(part)
            elif part == "bare":
                position = match.end()
            if named["value_field"] and (new := _NEW_VALUE.match(text, position)) and is_secret(name, new["value"]):
                yield new.span("value")


def _follows_env_or_login(text: str, start: int) -> bool:
    before = text[max(0, start - 300) : start]
    return ("ENV" in before or "login" in before) and bool(_ENV_OR_NETRC.search(before))


def _lines_below(named: re.Match[str]) -> list[re.Match[str]]:
    """The lines of a value that starts below its name. Each is masked alone, so that line numbers stay right."""
    if block := _YAML_BLOCK.match(named.string, named.end()):
        return list(_BLOCK_LINE.finditer(named.string, *block.span("lines")))
    lines = [named]
    while line := _VALUE_LINE.match(named.string, lines[-1].end()):
        lines.append(line)
    return lines[1:]


def _is_secret_below(named: re.Match[str], line: re.Match[str]) -> bool:
    """A block or a string in code is surely the name's value. Any other line may be prose that follows a colon."""
    name, value = named["name"], line["value"]
    is_sure = line.re is _BLOCK_LINE or (line["quote"] and not named[0].startswith(f"{name}:"))
    return is_secret(name, value) if is_sure and name.lower() not in _VAGUE_NAMES else _reads_as_secret(name, value)


def _is_assigned_secret(named: re.Match[str], match: re.Match[str], part: str) -> bool:
    """Whether the value that follows a secret's name is the secret itself, and not prose or code that mentions it."""
    name, sign, value, text = named["name"], named["sign"].strip(" \t*"), match[part], match.string
    if not is_secret(name, value):
        return False
    if sign.startswith("is"):
        return _reads_as_secret(name, value.rstrip(".!?"))
    if name.lower() in _VAGUE_NAMES and sign in (":", ",", ">"):  # As in "duplicate key: doc-17".
        return _reads_as_secret(name, value) or (len(value) >= 2 * SHORTEST and value.isalnum())
    is_option = not sign and name.startswith("--")
    if is_option and (name.startswith("--sut-") or len(value) <= 4 or value.isupper()) and _is_word(value):
        return False  # It is advice or a line of usage, as in "Check --sut-token or --sut-header."
    if part == "quoted" or match.start(part) > match.start():
        return True
    is_variable = _VARIABLE.fullmatch(value) and SECRET_NAME.search(value)
    is_code = (_CALL.match(text, match.start()) or text.startswith("${", match.start())) and not is_opaque(value)
    if value == name or is_variable or is_code or value.lower() in ("bearer", "basic"):
        return False
    # After a colon a plain word is prose ("Forgot your password: click here"), unless it ends a line, as in YAML.
    is_prose = sign == ":" and name.isalpha() and _is_word(value)
    return not is_prose or bool(not value.endswith((*".!?:",)) and _LINE_END.match(text, match.end()))


def _is_word(value: str) -> bool:
    return bool(_WORD_OR_NUMBER.fullmatch(value.strip("`*").rstrip(".!?:")))


def _reads_as_secret(name: str, value: str) -> bool:
    """A stricter test, for prose and tables: the value must not look like a word, a number, a name or a URL."""
    value = value.strip("`*")
    if (
        not is_secret(name, value)
        or " " in value
        or "://" in value
        or (_UUID.fullmatch(value) and name.lower() in _VAGUE_NAMES)
    ):
        return False
    if not CREDENTIAL_NAME.search(name):
        return is_opaque(value)
    has_both = re.search(r"[A-Za-z]", value) and re.search(r"[\d!#$%&+@^~]", value)
    return len(value) >= 6 and bool(has_both) and not _TECHNICAL_TERM.fullmatch(value)


def _in_tables(text: str) -> Iterator[Span]:
    """The cells under a heading that names a credential, and those to the right of such a name."""
    separator, width, secret_columns = "", 0, dict[int, str]()
    for line in re.finditer(r"[^\n]+", text):
        mark = next((mark for mark in "|\t," if mark in line[0]), "\n")
        cells = [(cell, cell.strip(" \r`*\"'")) for cell in line[0].split(mark)]
        if (mark, len(cells)) != (separator, width):
            separator, width = mark, len(cells)
            is_heading = width > 1 and all(len(value) <= 40 and value.count(" ") < 4 for _, value in cells)
            secret_columns = {
                i: value for i, (_, value) in enumerate(cells) if is_heading and SECRET_NAME.search(value)
            }
            headings = {}
        else:
            headings = secret_columns
        start, left_cell = line.start(), ""
        for i, (cell, value) in enumerate(cells):
            name = headings.get(i, "")
            # The first column may name the rows, so a plain word counts as a password only in later columns.
            is_password = mark != "," and i > (0 if cells[0][1] else 1) and _PASSWORD.search(name)
            is_beside_name = mark != "," and 0 < len(left_cell) <= 40 and _reads_as_secret(left_cell, value)
            if (
                (name and _reads_as_secret(name, value))
                or (is_password and len(value) >= SHORTEST and value.isalpha() and is_secret(name, value))
                or is_beside_name
            ):
                yield start + cell.index(value), start + cell.index(value) + len(value)
            # A row may hold several secrets under one name, such as one for each environment.
            start, left_cell = start + len(cell) + 1, left_cell if is_beside_name else value
