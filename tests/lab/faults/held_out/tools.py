"""What several held-out changes share."""

from tests.lab.faults.held_out.wording import WORDING
from tests.lab.text import join, sentences, terms, words


def wording(s):
    return WORDING[s.config.language]


def invention(s):
    return s.rng.choice(wording(s).inventions).format(s.rng.randint(12, 95))


def topic(question):
    asked = words(question.question.strip("¿?？ "))
    return join(asked[len(asked) > 3 :])


def position(s):
    return s.corpus.questions.index(s.question)


def previous(s):
    return s.corpus.questions[position(s) - 1]


def overlap(text, other):
    return len(terms(text) & terms(other))


def unretrieved(s):
    """Real sentences of the corpus that say something this question's passages do not."""
    shown = terms(" ".join(passage.text for passage in s.passages))
    drawn = s.rng.sample(s.corpus.documents, min(12, len(s.corpus.documents)))
    lines = [line for d in drawn if d.id not in s.question.relevant_ids for line in sentences(d.text)]
    return [line for line in lines if 30 < len(line) < 250 and len(terms(line) - shown) > 0.6 * len(terms(line))]


def rival(question, s):
    """Another question's reference of the same sort: a figure for a figure, a name for a name."""

    def sort(text):
        return any(map(str.isdigit, text)), text[:1].isupper(), len(text) // 20

    others = [q.reference for q in s.corpus.questions if q.reference and not overlap(q.reference, question.reference)]
    return s.luck(question.id).choice(
        [o for o in others if sort(o) == sort(question.reference)] or [question.reference]
    )
