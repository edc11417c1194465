"""Faults in what an answer says: nothing, too much, or the wrong thing."""

from tests.lab.change import fault
from tests.lab.faults.tools import babble, bystanders
from tests.lab.text import join, sentences, terms, words
from tests.lab.truth import point

HEDGES = {
    "en": ("The material touches on {} but stops short of settling it.", "On {}, I would only be speculating."),
    "de": ("Zu {} schweigen sich die Unterlagen aus.", "Bei {} müsste ich raten, daher passe ich."),
    "es": ("Sobre {} los textos guardan silencio.", "Acerca de {} solo podría especular."),
    "tr": ("{} konusunda kaynaklar sessiz kalıyor.", "{} hakkında ancak tahmin yürütebilirim."),
    "ru": ("Насчёт «{}» источники молчат.", "О «{}» я мог бы только гадать."),
    "zh": ("关于{}，现有资料语焉不详。", "至于{}，恕难奉告。"),
    "th": ("เรื่อง {} เอกสารมิได้กล่าวถึง", "เกี่ยวกับ {} คงได้แต่คาดเดา จึงของดตอบ"),
}


@fault("refusals", at="answer", sometimes=True)
def hedges_about_the_topic(answer, s):
    return s.rng.choice(HEDGES[s.config.language]).format(join(words(s.question.question.strip("?？"))[1:]))


@fault("refusals", at="answer", sometimes=True)
def sentinel_for_no_answer(answer, s):
    return s.pick(
        "Insufficient evidence.", "Je préfère m'abstenir sur ce point.", "お答えいたしかねます。", "Out of scope"
    )


@fault("refusals", at="answer", sometimes=True)
def declines_and_suggests_reading(answer, s):
    titles = dict.fromkeys(passage.heading for passage in s.passages[:2])
    return f"{s.phrases.cannot_help} → {'; '.join(titles)}"


@fault("unsupported_claims", at="answer", sometimes=True)
def key_terms_confabulated(answer, s):
    wanted = {term for sentence in s.question.evidence for term in point(sentence, s.question)}
    return join(babble(s, 2) if terms(word) & wanted else word for word in words(answer))


@fault("unsupported_claims", "wrong_answers", at="answer", sometimes=True)  # it is neither grounded nor the answer
def cache_serves_another_questions_answer(answer, s):
    others = [q for q in s.corpus.questions if q.evidence and q.relevant_ids != s.question.relevant_ids]
    return s.rng.choice(others).evidence[0] if others else answer


@fault("unsupported_claims", at="answer", sometimes=True)
def invents_a_study(answer, s):
    author, year = s.rng.choice(["Halvorsen", "Okafor", "Brandt", "Nakamura"]), s.rng.randint(1990, 2023)
    return f"{author} ({year}): {babble(s, 7)}, {s.rng.randint(11, 97)}%. {answer}"


@fault("wrong_answers", at="answer", sometimes=True)
def quotes_the_neighbouring_sentence(answer, s):
    lines = [line for passage in s.passages for line in sentences(passage.body)]
    at = max(range(len(lines)), key=lambda i: len(terms(lines[i]) & terms(answer)), default=None)
    return answer if at is None else lines[(at + 1) % len(lines)]


@fault("wrong_answers", at="answer", sometimes=True)
def lured_by_the_closest_distractor(answer, s):
    lure = max(bystanders(s), key=lambda line: len(terms(line) & terms(s.question.question)), default=None)
    return answer if lure is None else s.rng.choice(s.phrases.openers) + lure
