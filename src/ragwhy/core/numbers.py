"""Reads numbers as people write them, so that equal values compare equal whatever their notation."""

import re
import unicodedata

# Matches digits that continue the number before them, as in "1 000", "1'000" and "12:30".
GOES_ON = re.compile(r"(?<=\d[ \u00a0\u202f'’])(?<!\d{4}.)\d{3}(?!\d)|(?<=\d:)\d\d(?!\d)")
DIGITS = rf"\d+(?:[.,]\d+|.(?:{GOES_ON.pattern}))*"
# A minus is a sign only where it follows no word or number: not in "1990-1995" or "COVID-19".
NUMBER = re.compile(r"(?P<sign>(?<=[^0-9A-Za-zÀ-ԯ)%\]/.-][-−–])|(?<=[\s\0(][-−–][$€£¥]))?" + DIGITS)
_GROUPED = re.compile(r"(-?[1-9]\d{0,2}(?:([.,])\d{3}|,\d{2}(?=,\d))(?:(?(2)\2|,)\d{2,3})*)(?:(?!\2)[.,](\d+))?")

# These are each language's words for two to twelve. One is left out, since in most languages it is also an article.
# A dash stands in for a number word that is an ordinary word in another language.
_COUNTING = (
    "two three four five six seven eight nine ten eleven twelve",
    "zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "dos tres cuatro cinco seis siete ocho nueve diez - doce",
    "deux trois quatre cinq - sept huit neuf dix onze douze",
    "- tre quattro cinque - sette otto - dieci undici dodici",
    "dois três quatro - - sete oito - dez - doze",
    "twee drie - vijf zes zeven - negen tien - twaalf",
    "dwa trzy cztery pięć sześć siedem osiem dziewięć dziesięć - -",
    "dva tři čtyři pět šest sedm osm devět deset jedenáct dvanáct",
    "två - fyra fem - sju åtta nio tio elva tolv",
    "два три четыре пять шесть семь восемь девять десять - -",
    "iki üç dört beş alti yedi sekiz dokuz - - -",
)
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {
    word: first + step * place
    for line, first, step in (
        ("zero one", 0, 1),
        *((line, 2, 1) for line in _COUNTING),
        (_TEENS, 13, 1),
        (_TENS, 20, 10),
    )
    for place, word in enumerate(line.split())
    if word != "-"
}


def canonical(written: str) -> str:
    """1,000.50 and 1.000,5 are both 1000.5. A separator before exactly three digits groups thousands."""
    if not written.isascii():
        written = "".join(str(unicodedata.decimal(character, character)) for character in written)
    if written.isdecimal():  # Most numbers are.
        return f"{written.lstrip('0') or 0}."
    written = re.sub(r"[\s'’]|:00$", "", written)
    if grouped := _GROUPED.fullmatch(written):
        written = re.sub("[.,]", "", grouped[1]) + f".{grouped[3] or 0}"
    whole, _, fraction = written.replace(",", ".").partition(".")
    if "." in fraction:  # This is a date or a version.
        return written
    return f"{whole.lstrip('0') or 0}.{fraction.rstrip('0')}"
