"""What the row of a trace holds."""

import json

import pytest

from ragwhy.core.errors import InputError
from tests.formats.spans.build import ALDER, BRACKEN, CORRAN, chain, documents, model, otlp, search, span


@pytest.fixture
def run(read):
    return lambda *trees: read(otlp(*trees), "spans.jsonl")


@pytest.fixture
def row(run):
    return lambda tree: run(tree).rows[0]


def test_a_trace_is_a_row(row):
    found = row(chain("When?", "At six.", search(ALDER, BRACKEN), model(ALDER + BRACKEN, llm__token_count__total=9)))
    assert (found.question, found.answer, found.id, found.error) == ("When?", "At six.", None, None)
    assert (found.contexts, found.context_ids) == ([ALDER, BRACKEN], ["The", "Bracken"])
    assert (found.latency, found.tokens) == (5, 9)


def turns(*said):
    return {"messages": [{"type": role, "data": {"content": text}} for role, text in said]}


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ({"tenant": "a", "question": "When?"}, {"question": "When?", "docs": [], "answer": "At six."}),
        ({"query_bundle": {"query_str": "When?", "embedding": None}}, {"anything": "At six."}),
        ({"args": ["When?"], "kwargs": {}}, {"role": "assistant", "content": [{"type": "text", "text": "At six."}]}),
        ({"messages": [["user", "Hi"], ["ai", "Hello"], ["user", "When?"]]}, turns(("human", "?"), ("ai", "At six."))),
    ],
)
def test_question_and_answer_are_found_within_objects(row, given, returned):
    found = row(chain(json.dumps(given), json.dumps(returned), model()))
    assert (found.question, found.answer) == ("When?", "At six.")


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        (None, "At 6:10."),
        ('{"response_gen": "<generator object>", "source_nodes": []}', "At 6:10."),
        ("<generator object run at 0x7f>", "At 6:10."),
        ('{"answer": ""}', ""),
        ("[1] At six.", "[1] At six."),
    ],
)
def test_the_model_answers_only_where_the_root_does_not(row, output, answer):
    assert row(chain("When?", output, model())).answer == answer


def test_an_answer_that_is_json_stays_text(row):
    assert row(chain("When?", '{"answer": 6}', output__mime_type="text/plain")).answer == '{"answer": 6}'


def rerank(given, kept):
    return span(
        "RERANKER", **documents("reranker.input_documents", given), **documents("reranker.output_documents", kept)
    )


@pytest.mark.parametrize(
    ("steps", "contexts"),
    [
        ([search(ALDER, BRACKEN), rerank([ALDER, BRACKEN], [BRACKEN])], [BRACKEN]),
        ([search(ALDER), rerank([ALDER], [])], []),
        ([search(CORRAN), search(ALDER, BRACKEN), rerank([ALDER, BRACKEN], [BRACKEN])], [CORRAN, BRACKEN]),
        ([search(ALDER, BRACKEN), search(BRACKEN, CORRAN)], [ALDER, BRACKEN, CORRAN]),
        ([search(ALDER, ALDER)], [ALDER, ALDER]),
        ([search(BRACKEN, below=[search(ALDER), search(BRACKEN)])], [BRACKEN]),
        ([search(below=[search(ALDER)], output__value='{"documents": []}')], []),
        ([search(ALDER, BRACKEN, CORRAN), model(f"{CORRAN}\n{ALDER}")], [CORRAN, ALDER]),
        ([search(ALDER, BRACKEN), model(f"{ALDER[:60]}... {BRACKEN.upper()}")], [ALDER, BRACKEN]),
        ([search(ALDER, ALDER[:70] + "coal."), model(ALDER)], [ALDER]),
        ([search(ALDER, BRACKEN), model("__REDACTED__")], [ALDER, BRACKEN]),
        ([search(ALDER, BRACKEN), model(ALDER, "no"), model(BRACKEN, "yes"), model(BRACKEN)], [BRACKEN]),
        (
            [search(ALDER, BRACKEN), model(ALDER, "Early, by boat"), model(f"Early, by boat {BRACKEN}")],
            [ALDER, BRACKEN],
        ),
        ([span("TOOL", output__value=json.dumps({"hits": [{"text": ALDER}]}))], [ALDER]),
    ],
    ids=str.split(
        "reranked emptied reranked-apart two-searches duplicates ensemble compressed filtered shortened "
        "shared-opening hidden-prompt graded refined tool"
    ),
)
def test_passages_are_those_that_reached_the_model(row, steps, contexts):
    assert row(chain("When?", "At six.", *steps)).contexts == contexts


@pytest.mark.parametrize(
    ("tree", "error"),
    [
        (chain("When?", None, error="down"), "down"),
        (chain("When?", None, error="", events=[("exception", {"exception.type": "Timeout"})]), "Timeout"),
        (chain("When?", "Sorry.", search(error="no index"), model()), "no index"),
        (span("", chain("When?", None, error="down")), "down"),
        (chain("When?", "At six.", model(error="busy"), model()), None),
    ],
)
def test_errors(row, tree, error):
    assert row(tree).error == error


def test_tokens_and_cost_are_counted_once(row):
    inner = model(llm__token_count__prompt=10, llm__token_count__completion=2, llm__cost__total=0.25)
    steps = model(below=[inner], llm__token_count__total=12), model(llm__token_count__total=5, llm__cost__total=0.5)
    found = row(chain("When?", "At six.", *steps, llm__token_count__total=17))
    assert (found.tokens, found.cost) == (17, 0.75)


def test_settings_hold_what_all_requests_share_and_no_secret(run):
    def asked(number):
        parameters = {"temperature": 0.2, "seed": number, "api_key": "hunter2hunter2", "extra_headers": {"a": "b"}}
        call = model(llm__model_name="m-1", llm__invocation_parameters=json.dumps(parameters))
        return chain(f"When {number}?", "At six.", span("PROMPT", llm__prompt_template__template="Use {context}"), call)

    expected = {"model": "m-1", "temperature": 0.2, "prompt_template": "Use {context}"}
    assert run(*map(asked, range(20))).settings == expected


def test_traces_that_ask_nothing_are_left_out_with_a_notice(run, caplog):
    others = span("EMBEDDING", input__value=ALDER), chain("docs/", "3 files", name="ingest")
    found = run(*others, chain("When?", "At six.", model()), chain("Who?", "I may not say."))
    assert [row.question for row in found.rows] == ["When?", "Who?"]
    assert "left out 2 of 4 traces" in caplog.text


def test_questions_asked_under_one_span_are_rows_of_their_own(run):
    found = run(span("", chain("When?", "At six.", model()), chain("Who?", "Ann.", model())))
    assert [(row.question, row.answer) for row in found.rows] == [("When?", "At six."), ("Who?", "Ann.")]


def test_spans_without_content_say_how_to_record_it(run):
    with pytest.raises(InputError, match=r"no trace records a question.*capture of content"):
        run(span("", gen_ai__operation__name="chat"))


def parts(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


MESSAGES = {"gen_ai.input.messages": parts("user", "When?"), "gen_ai.output.messages": parts("assistant", "At six.")}
CHOICE = {"gen_ai.event.content": '{"message": {"content": "At six."}}'}


@pytest.mark.parametrize(
    "content",
    [
        MESSAGES,
        {name: json.loads(value) for name, value in MESSAGES.items()},
        {"events": [("gen_ai.client.inference.operation.details", MESSAGES)]},
        {"events": [("gen_ai.user.message", {"content": "When?"}), ("gen_ai.choice", CHOICE)]},
        {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "When?", "gen_ai.completion.0.content": "At six."},
    ],
    ids=["text", "structured", "details", "events", "numbered"],
)
def test_genai_messages(run, content):
    usage = {"gen_ai.usage.input_tokens": 7, "gen_ai.usage.output_tokens": 2, "gen_ai.request.temperature": 0.5}
    found = run(span("", span("", gen_ai__operation__name="chat", gen_ai__request__model="m-1", **usage, **content)))
    assert [(row.question, row.answer, row.tokens) for row in found.rows] == [("When?", "At six.", 9)]
    assert found.settings == {"model": "m-1", "temperature": 0.5}


def test_genai_retrieval_may_give_ids_alone(row):
    retrieval = {"gen_ai.retrieval.query.text": "Alder?", "gen_ai.retrieval.documents": '[{"id": "a", "score": 1}]'}
    steps = (
        span("", gen_ai__operation__name="retrieval", **retrieval),
        span("", gen_ai__operation__name="chat", **MESSAGES),
    )
    found = row(span("", *steps))
    assert (found.question, found.answer, found.contexts, found.context_ids) == ("Alder?", "At six.", None, ["a"])


def test_a_judge_beside_the_pipeline_does_not_answer(row):
    found = row(span("", chain("When?", "At six.", search(ALDER), model()), model("Grade this", "Correct")))
    assert (found.question, found.answer) == ("When?", "At six.")


def ask(question, name="ask"):
    return chain(question, "At six.", search(ALDER), model(ALDER + question)) | {"name": name}


@pytest.mark.parametrize(
    "tree",
    [
        chain("suite.csv", "ok", ask("When?"), ask("Who?")),
        chain("suite.csv", None, ask("When?", "test_when"), ask("Who?", "test_who")),
        chain("nightly", "ok", chain("suite", "ok", chain("part", "ok", ask("When?"), ask("Who?")))),
        chain("nightly", "ok", chain("part 1", "ok", ask("When?"), ask("Who?")), model("Sum up the run.")),
        chain('["When?", "Who?"]', '["At six.", "At six."]', ask("When?"), ask("Who?")),
    ],
)
def test_requests_under_a_script_are_rows_of_their_own(run, tree):
    assert [row.question for row in run(tree).rows] == ["When?", "Who?"]


def test_requests_with_no_span_of_their_own_are_told_apart(run):
    steps = [[search(ALDER, input__value=asked), model(ALDER + " " + asked)] for asked in ("When?", "Who?")]
    assert [row.question for row in run(chain("suite.csv", "ok", *steps[0], *steps[1])).rows] == ["When?", "Who?"]


def test_subquestions_stay_within_their_request(run):
    tree = chain("When and who?", "Ann, at six.", ask("When?"), ask("Who?"), model("At six. When and who?"))
    assert [row.question for row in run(tree).rows] == ["When and who?"]


def test_a_script_that_makes_one_request_is_not_the_question(row):
    assert row(chain("suite.csv", "ok", ask("When?"))).question == "When?"
    assert row(chain("When does it sail?", None, ask("sail time"))).question == "When does it sail?"


def test_a_vector_store_gives_its_hits_as_events(row):
    hit = {"db.query.result.id": "a-1", "db.query.result.metadata": str({"text": ALDER})}
    found = row(chain("When?", "At six.", span("", events=[("db.query.result", hit)]), model(ALDER)))
    assert (found.contexts, found.context_ids) == ([ALDER], ["a-1"])


@pytest.mark.parametrize(
    ("given", "returned", "contexts"),
    [
        ("When?", json.dumps([ALDER, BRACKEN]), [ALDER]),
        ("When?", ALDER, [ALDER]),
        ("When?", '["when"]', None),
        ("When?", f"{ALDER} When?", None),
        ("prompt.txt", ALDER, None),
        ("When?", json.dumps([{"role": "system", "content": ALDER}]), None),
    ],
    ids=["list", "joined", "keywords", "prompt", "instructions", "messages"],
)
def test_a_plain_function_is_a_search_if_the_prompt_quotes_what_it_found(row, given, returned, contexts):
    assert row(chain("When?", "At six.", chain(given, returned), model(f"{ALDER} When?"))).contexts == contexts


def test_a_search_that_was_scrubbed_whole_did_not_come_back_empty(run):
    results = {"When?": json.dumps([ALDER]), "Who?": "[Scrubbed due to 'secret']"}
    found = run(*(chain(asked, "At six.", chain(asked, result), model(ALDER)) for asked, result in results.items()))
    assert [row.contexts for row in found.rows] == [[ALDER], None]
