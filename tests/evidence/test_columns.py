import json
import random

import pytest
from msgspec import structs

import ragwhy
from ragwhy import Row, Run
from ragwhy.core.run import Call
from ragwhy.formats.saved import encode
from ragwhy.reports.wording import headline

SIZE = 48
PARTS = ["pump", "valve", "filter", "motor", "sensor", "relay", "hose", "gasket"]


def product(i):
    return f"{PARTS[i % 8]} {'XZKQ'[i % 4]}{'TRM'[i % 3]}-{200 + 7 * i}"


def hours(i):
    return 1000 + 37 * i


def make(i, noise, *, miss=False, wrong=False, query=None, passed_on=True, model="m-1", searches=0, **fields):
    """One question of an app that rewrites, searches and answers. Its rewriting, ids and latency vary by chance."""
    question = f"When does the {product(i)} need service?"
    found = [(i + rank + 5 * miss) % SIZE for rank in range(3)]
    passages = [f"The {product(j)} needs service after {hours(j)} hours." for j in found]
    answer = f"It needs service after {hours(found[0]) + 11 * wrong} hours."
    query = query or f"{product(i)} {noise.choice(['service interval', 'service schedule', 'maintenance'])}"
    prompt = "\n".join([*(passages if passed_on else ()), question])
    calls = [
        Call("chat", prompt=f"Rewrite: {question}", reply=query),
        Call("embedding", prompt=query),
        *(Call("chat", prompt=f"Step {n}", tool_calls=[f"search {n}"]) for n in range(searches)),
        Call("chat", "m-1", model, {"user": str(noise.random())}, prompt=prompt, reply=answer),
    ]
    extras = {"request": f"r{noise.random()}", "host": noise.choice("ab")} | fields.pop("extras", {})
    return Row(
        question,
        answer=answer,
        contexts=passages,
        context_ids=[f"d{j}" for j in found],
        relevant_ids={f"d{i}": 1},
        reference=f"After {hours(i)} hours.",
        latency=1 + noise.random(),
        tags=[noise.choice(["easy", "hard"])],
        calls=calls,
        extras=extras,
        **fields,
    )


def run(fields=lambda i: {}, seed=0):
    noise = random.Random(seed)
    return Run([make(i, noise, **fields(i)) for i in range(SIZE)])


def observed(head, baseline=lambda i: {}, seed=1):
    causes = ragwhy.investigate(run(baseline), run(head, seed)).causes
    assert causes
    return " ".join(line for cause in causes for line in cause.evidence if "hurt questions" in line)


def test_passages_that_no_longer_reach_the_prompt():
    said = observed(lambda i: {"passed_on": False, "wrong": i % 4 > 0})
    assert "The prompt of the answering call no longer holds the passages in 36 of 36 hurt questions" in said
    assert "first part at the answering call" in said


def test_a_rewritten_query_that_lost_its_code():
    said = observed(lambda i: {"miss": True, "query": f"{PARTS[i % 8]} service interval"} if i % 2 else {})
    assert 'The reply of chat call 1 lost words of the question, such as "Z' in said
    assert "first part at chat call 1" in said and "cut" not in said


def test_a_reply_that_names_another_model():
    said = observed(lambda i: {"model": "m-mini", "wrong": True} if i % 3 == 0 else {})
    assert 'went from "m-1" to "m-mini" in 16 of 16 hurt questions, and in 0 of 32 others' in said


def test_an_agent_that_stops_early():
    said = observed(lambda i: {"miss": i % 2 > 0, "searches": 1}, lambda i: {"searches": 1 + 2 * (i % 2)})
    assert "The number of calls went from 6 to 4" in said and "first part at chat call 3" in said


def test_sizes_that_pile_up_at_a_limit():
    said = observed(lambda i: {"tokens": 2048, "wrong": i % 2}, lambda i: {"tokens": 3000 + i})
    assert "now exactly 2,048" in said and "the prompt looks cut" in said


def test_an_input_that_only_the_hurt_rows_have():
    def asked(i):
        return {"inputs": {"history": [f"Hello {i}", "Hi"] if i % 2 else []}}

    said = observed(lambda i: asked(i) | {"miss": i % 2 > 0}, asked)
    assert "The input `history` is set in 24 of 24 hurt questions, and in 0 of 24 others." in said


def test_answers_that_did_not_follow_their_passages():
    baseline = run()
    moved = run(lambda i: {"miss": i % 2 > 0}).rows
    head = [structs.replace(new, answer=old.answer, calls=[]) for old, new in zip(baseline.rows, moved, strict=True)]
    found = ragwhy.investigate(baseline, Run(head))
    assert found.causes[0].evidence[0].startswith("The answer is unchanged to the byte, though the passages")
    assert headline(found.gate, found.causes) == "the passages changed, and the answers did not follow"


def test_answers_that_outlast_a_cut_of_top_k_are_not_remarked_on():
    baseline = [
        structs.replace(row, calls=[], contexts=None, relevant_ids={row.context_ids[2]: 1}) for row in run().rows
    ]
    head = [structs.replace(row, context_ids=row.context_ids[:1]) for row in baseline]
    (cause,) = ragwhy.investigate(Run(baseline), Run(head)).causes
    assert cause.kind == "fewer_results" and "unchanged" not in " ".join(cause.evidence)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(("fault", "every"), [("miss", 3), ("wrong", 3), ("wrong", 1)])
def test_chance_columns_and_bookkeeping_say_nothing(fault, every, seed):
    def head(i):
        return {fault: i % every == 0, "extras": {"build": "b2"}}

    assert observed(head, lambda i: {"extras": {"build": "b1"}}, seed) == ""


def test_a_column_that_only_the_head_kept_is_not_said_to_have_changed():
    said = observed(lambda i: {"miss": i % 3 == 0, "extras": {"route": "kb" if i % 3 else "web"}})
    assert 'The column `route` is "web" in 16 of 16' in said and "went from" not in said


def test_a_secret_in_a_column_is_masked():
    def head(i):
        return {"miss": i % 3 == 0, "extras": {"api_key": "Zq81hTw0pLx93KdA" if i % 3 == 0 else ""}}

    said = observed(head)
    assert "`api_key`" in said and "Zq81" not in said


def test_unread_columns_are_kept_in_memory_and_not_saved(tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_text(json.dumps({"question": "Why?", "answer": "So.", "route": "web", "top_k": 4}))
    loaded = ragwhy.load(path)
    assert loaded.rows[0].extras == {"route": "web", "top_k": 4}
    assert json.loads(encode(loaded))["rows"] == [{"question": "Why?", "answer": "So."}]
