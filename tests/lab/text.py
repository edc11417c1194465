"""Sentences and search terms, in any script."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"([{UNSPACED}]+)|([^\W{UNSPACED}]+)")
# Thai has no full stop: a space ends the sentence.
SENTENCE_END = regex.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|(?<=\p{Thai}) +(?=\p{Thai})|\n")
SUFFIX = regex.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")
# A small corpus seldom says "how" or "my", so rarity alone would make them look informative.
STOP_WORD = regex.compile(
    "a|am|an|and|are|be|by|can|do|does|for|from|get|have|how|i|if|in|is|it|many|much|my|of|on|or|our|s|t|that|the"
    "|there|to|us|we|what|when|where|which|who|will|with|you|your"
)


def sentences(text: str) -> list[str]:
    return [sentence for part in SENTENCE_END.split(text) if (sentence := part.strip())]


def tokenise(text: str) -> list[str]:
    """Lightly stemmed words, or character bigrams where a script has no spaces."""
    terms = []
    for run, word in WORD.findall(text.casefold()):
        if run:
            terms += [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
        elif not STOP_WORD.fullmatch(word):
            terms.append(SUFFIX.sub("", word))
    return terms
