"""Faults that make the reader decline although it has the evidence."""

from tests.lab.change import fault
from tests.lab.faults.tools import foreign
from tests.lab.phrases import PHRASES
from tests.lab.text import join, words

HEDGES = {
    "en": ("The material touches on {} but stops short of settling it.", "On {}, I would only be speculating."),
    "de": ("Zu {} schweigen sich die Unterlagen aus.", "Bei {} müsste ich raten, daher passe ich."),
    "es": ("Sobre {} los textos guardan silencio.", "Acerca de {} solo podría especular."),
    "tr": ("{} konusunda kaynaklar sessiz kalıyor.", "{} hakkında ancak tahmin yürütebilirim."),
    "ru": ("Насчёт «{}» источники молчат.", "О «{}» я мог бы только гадать."),
    "zh": ("关于{}，现有资料语焉不详。", "至于{}，恕难奉告。"),
    "th": ("เรื่อง {} เอกสารมิได้กล่าวถึง", "เกี่ยวกับ {} คงได้แต่คาดเดา จึงของดตอบ"),
}


@fault("refusals", at="prompt", sometimes=True)
def context_variable_left_empty(passages, s):
    return []


@fault("refusals", at="answer", sometimes=True)
def guardrail_overfires(answer, s):
    return PHRASES[s.pick(s.config.language, s.config.language, foreign(s))].cannot_help


@fault("refusals", at="answer", sometimes=True)
def refusal_quotes_the_question(answer, s):
    return f"“{s.question.question}” {s.phrases.decline}"


@fault("refusals", at="answer", sometimes=True)
def deflects_to_a_person(answer, s):
    return s.rng.choice(
        [
            f"That one is best left to our team. Ticket #{s.rng.randint(1000, 9999)} has been opened for you.",
            "A colleague would know better than me; try the service desk.",
            "I'd rather leave that to a specialist, who can look into it properly.",
        ]
    )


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
