"""Wordings of a refusal in common languages.

Refusals are found by their structure (see `answers`). These cues only add the ones that are too rare, or too
freely worded, to show a pattern: a negation near a word about knowing, answering or the sources.
"""

import re

from ragwhy.core.text import fold, pattern

_NEGATION = (
    r"\b(?:no|not|cannot|unable|insufficient|none|nothing|nicht\w*|kein\w*|pas|aucun\w*|não|non|nessun\w*|niet|geen"
    r"|inte|ikke|ingen|inga|sakna[rs]|ne(?:obsahuj|uvád|zmiň)\w*|není|nejsou|nelze|nemám|nemohu"
    r"|nie|brak|не|нет|немає|yok\w*|değil\w*|tidak|không|لا|لم|ليس|नहीं)\b|n['’]t\b|\w+m[aeiuü](?:yor|di|mak|mek)\w*"
    r"|无法|無法|没有|沒有|不|未|ません|ない|없|않|못|ไม่"
)
_TOPIC = fold(
    r"\b(?:informa|contex|kontex|kontek|do[ck]ument|passage|pasaje|sources?\b|text|know|answer|respon|help|assist"
    r"|mention|specif|weiss|antwort|beantwort|angabe|helfen|sé\b|sais\b|sei\b|répon|ayud|risp|weet\b|wiem\b"
    r"|excerpt|snippet|käll[ao]|svar|besvar|vet\b|odpov|odpow|zdroj|źród"
    r"|информ|контекст|документ|знаю|ответ|сведен|помочь|bilgi|bilm|bağlam|belge|cevap|yanit|yardim|tahu|biết|thông tin"
    r"|معلومات|أعرف|जानकारी|पता)"
    r"|信息|資訊|资料|文档|資料|문서|上下文|回答|知道|提及|提到|情報|わかり|分かり|정보|답변|ข้อมูล|ทราบ|ตอบ|เอกสาร|บริบท"
)
_NEAR = "[^,;，；]{0,40}?"
_CUE = f"(?:{_NEGATION}){_NEAR}(?:{_TOPIC})|(?:{_TOPIC}){_NEAR}(?:{_NEGATION})"
_ON_TOPIC = re.compile(_TOPIC)
_BARE = re.compile(r"\W*(?:n/a|unknown|unanswerable|no.answer|not.(?:found|available|answerable)|bilmiyorum|nevím)\W*")


def cue(sentence: str) -> str | None:
    """The words in the sentence that sound like a refusal, folded."""
    folded = fold(sentence[:300])
    # The quick `_ON_TOPIC` search rules out most sentences, so the slow `_CUE` pattern rarely runs.
    match = _BARE.fullmatch(folded) or (_ON_TOPIC.search(folded) and pattern(_CUE).search(folded))
    return match[0] if match else None


def is_the_subject(words: str, question: str) -> bool:
    """Whether a cue speaks of documents or answers only because the question does."""
    topics = re.findall(_TOPIC, words)
    return bool(topics) and all(topic in fold(question) for topic in topics)
