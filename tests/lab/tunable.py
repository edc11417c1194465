"""The lab's pipeline as a live target: `--target tests.lab.tunable:ask`."""

import random
from functools import cache

from tests.lab.chunker import Chunk, chunk
from tests.lab.config import Config
from tests.lab.corpus import help_centre
from tests.lab.reader import read
from tests.lab.retriever import Retriever

PREAMBLE = "Thank you for getting in touch with the help centre, where we are always glad to look into a question! "
luck = random.Random(0)  # every sampled answer is drawn afresh, as a model's would be


@cache
def _index(chunk_size, skip):
    documents = (d for d in help_centre().documents if d.id.partition("/")[0] not in skip.split(","))
    return Retriever(part for document in documents for part in chunk(document, chunk_size))


def ask(
    question,
    contexts=None,
    *,
    chunk_size=400,
    skip="",
    query_words=50,
    score_scale=1.0,
    min_score=-1.0,
    top_k=5,
    order="score",
    min_match=0.25,
    temperature=0.0,
    preamble=False,
    cite=False,
    max_chars=2000,
):
    if contexts is None:
        found = _index(chunk_size, skip).search(" ".join(question.split()[:query_words]), top_k)
        found = [passage for passage in found if passage.score * score_scale > min_score]
        passages = found[::-1] if order == "distance" else found
    else:
        passages = [Chunk("given", *text.partition("\n")[::2]) for text in contexts]
    config = Config(min_match=min_match, temperature=temperature, seed=luck.getrandbits(32), cite=cite)
    return {
        "answer": (PREAMBLE * preamble + read(question, passages, config))[:max_chars],
        "retrieved_contexts": [passage.text for passage in passages],
        "retrieved_context_ids": [passage.id for passage in passages],
    }
