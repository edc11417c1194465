import json
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

import ragwhy
from ragwhy.core.errors import CannotCompare, InputError
from ragwhy.formats import load
from ragwhy.formats.source import Source
from ragwhy.formats.tools import unwrapped
from ragwhy.formats.tools.scores import Better, directed_name
from ragwhy.metrics.scoring import describe_imported as describe

SAMPLES = Path(__file__).parent / "samples"
NAMES = ["deepeval-3.9", "deepeval-4.3", "promptfoo", "rag-eval-harness", "ragchecker"]


def sample(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())


@pytest.fixture
def run_of(read):
    return lambda value, **columns: read(json.dumps(value), "run.json", **columns)


@pytest.mark.parametrize("name", NAMES)
def test_every_score_is_gated_and_has_an_evaluator(name):
    run = load(SAMPLES / f"{name}.json")
    first = run.rows[0]
    assert (first.question, first.reference) == ("How long are deleted files kept?", "30 days.")
    assert first.answer == "Deleted files are kept for 30 days."
    assert first.contexts[0] == "Deleted files stay in the trash for 30 days."
    assert {score for row in run.rows for score in row.scores} == set(run.evaluators) != set()
    assert all(describe(score).gated for score in run.evaluators)
    assert b"not-a-real-key" not in msgspec.json.encode(run)


@pytest.mark.parametrize("value", [[], 3, {}, {"rows": []}, {"results": [{"query": "q"}]}, {"testCases": [{}]}])
def test_other_json_is_left_alone(value):
    assert unwrapped(Source("run.json", b""), value) is None


def slots(value, depth=9):
    keys = range(min(len(value), 2)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    for key in list(keys) if depth else ():
        yield value, key
        yield from slots(value[key], depth - 1)


@pytest.mark.parametrize("name", [*NAMES, "pydantic-evals"])
def test_a_wrong_value_anywhere_raises_nothing_but_an_input_error(name, run_of):
    value = sample(name)
    for holder, key in slots(value):
        right = holder[key]
        for wrong in (None, "\ud83d", 10**400, [[]], {"\ud83d": []}):
            holder[key] = wrong
            with suppress(InputError):
                run_of(value)
        holder[key] = right


def test_an_error_names_the_file_the_row_and_the_value(run_of):
    value = sample("deepeval-4.3")
    value["testCases"][1]["metricsData"][0]["score"] = "high"
    with pytest.raises(InputError, match=r"run\.json, row 2: expected a number, found 'high'"):
        run_of(value)


@pytest.mark.parametrize("name", ["hallucination", "bias", "toxicity_geval", "misuse", "harmful", "unbiased", "tone"])
def test_a_merit_is_better_when_higher_whatever_its_name(name):
    assert describe(directed_name(name, Better.HIGHER)).higher_is_better


class TestDeepEval:
    def test_rows(self, run_of):
        run = run_of(sample("deepeval-4.3"))
        assert [row.id for row in run.rows] == [None, None, "sso"]
        assert (run.label, run.settings) == ("nightly", {"top_k": "2"})
        assert run.evaluators["faithfulness"] == "deepeval with scripted-judge"
        assert run.evaluators["exact_match"] == "deepeval"
        last = run.rows[2]
        assert (last.latency, last.tags, last.error, last.scores["faithfulness"]) == (1.5, ["help"], None, None)
        assert "timed out" in last.reasons["faithfulness"]

    def test_hallucination_is_named_for_the_way_that_it_runs(self, run_of):
        assert [row.scores["hallucination"] for row in run_of(sample("deepeval-3.9")).rows] == [0, 1, 0]
        assert [row.scores["no_hallucination"] for row in run_of(sample("deepeval-4.3")).rows] == [1, 0, 1]

    @pytest.mark.parametrize(("perfect", "name"), [(0, "bias"), (1, "no_bias")])
    def test_a_strict_threshold_shows_the_direction(self, run_of, perfect, name):
        metric = {"name": "Bias", "score": perfect, "threshold": perfect, "success": True}
        assert run_of({"testCases": [{"input": "q", "metricsData": [metric]}]}).rows[0].scores == {name: perfect}

    @pytest.mark.parametrize("names", [["test_rag"] * 3, ["test_rag[case0]", "test_rag[case1]", "test_rag[case2]"]])
    def test_pytest_names_are_not_ids(self, run_of, names):
        value = sample("deepeval-4.3")
        for case, name in zip(value["testCases"], names, strict=True):
            case["name"] = name
        assert {row.id for row in run_of(value).rows} == {None}

    def test_a_copy_of_the_retrieved_passages_is_not_a_label(self, run_of):
        value = sample("deepeval-4.3")
        assert run_of(value).rows[0].relevant_passages == ["30 days."]
        for case in value["testCases"]:
            case["context"] = case["retrievalContext"]
        assert run_of(value).rows[0].relevant_passages is None

    def test_conversations_are_not_skipped_in_silence(self, run_of):
        with pytest.raises(InputError, match="conversational"):
            run_of(sample("deepeval-4.3") | {"conversationalTestCases": [{}]})

    def test_two_judges_are_not_compared(self, read):
        text = (SAMPLES / "deepeval-4.3.json").read_text()
        with pytest.raises(CannotCompare, match="another-judge"):
            ragwhy.regress(read(text, "a.json"), read(text.replace("scripted-judge", "another-judge"), "b.json"))


class TestPromptfoo:
    def test_a_failed_assertion_a_failed_judge_and_a_failed_call_differ(self, run_of):
        run = run_of(sample("promptfoo"))
        good, bad, down = run.rows
        assert good.scores == {"no_hallucination": 0.9, "context_recall": 1, "assertions_passed": 1}
        assert (good.id, good.tags, good.latency) == (None, ["files"], 0.001)
        assert bad.scores == {"no_hallucination": None, "context_recall": 0, "assertions_passed": None}
        assert (bad.error, bad.reasons["no_hallucination"]) == (None, "API error: 429 Too Many Requests")
        assert (down.error, down.scores) == ("the index is unavailable", {})
        assert run.evaluators["context_recall"] == "promptfoo with judge.js"

    @pytest.mark.parametrize(
        ("change", "label"),
        [
            ({"provider": {"id": "other"}}, "other"),
            ({"provider": {"id": "rag", "label": "top 1"}}, "top 1"),
            ({"promptIdx": 1}, "rag/2"),
            ({"promptIdx": 1, "prompt": {"label": "terse"}}, "rag/terse"),
        ],
    )
    def test_a_label_picks_one_of_several_pipelines(self, tmp_path, change, label):
        value, path = sample("promptfoo"), tmp_path / "run.json"
        for result in value["results"]["results"]:
            result["provider"] = {"id": "rag"}
        value["results"]["results"][1] |= change
        path.write_text(json.dumps(value))
        with pytest.raises(InputError, match=f"2 pipelines.*'{label}'"):
            load(path)
        assert [row.scores["context_recall"] for row in load(f"{path}#{label}").rows] == [0]

    def test_other_variables_tell_apart_tests_of_one_question(self, run_of):
        value = sample("promptfoo")
        for tenant, result in zip("abc", value["results"]["results"], strict=True):
            result["vars"] = {"query": "q", "tenant": tenant, "context": "varies", "api_key": "not-a-real-key"}
        assert [row.id for row in run_of(value).rows] == [f"query: q; tenant: {tenant}" for tenant in "abc"]

    @pytest.mark.parametrize(
        ("result", "score"),
        [
            ({"pass": True}, 1),
            ({"pass": False, "reason": "It misstates the rate limit."}, 0),
            ({"pass": False, "score": 0, "reason": "Rate limit exceeded: HTTP 429"}, None),
            ({"pass": False, "score": 0, "reason": "Error: Request failed after 4 retries"}, None),
            ({"pass": False, "score": 0, "reason": "RateLimitExhaustedError: gave up"}, None),
        ],
    )
    def test_a_pass_counts_and_a_rate_limit_does_not(self, run_of, result, score):
        value = sample("promptfoo")
        grading = {"pass": result["pass"], "componentResults": [result | {"assertion": {"type": "llm-rubric"}}]}
        value["results"]["results"][0] |= {"gradingResult": grading, "namedScores": {}}
        assert run_of(value).rows[0].scores == {"llm_rubric": score, "assertions_passed": score}

    def test_a_set_counts_each_member_once_and_a_shared_name_is_averaged(self, run_of):
        value = sample("promptfoo")
        tone = {"type": "contains", "metric": "Tone"}
        members = [{"pass": bool(score), "score": score, "assertion": tone} for score in (1, 1, 0)]
        group = {"pass": False, "assertion": None, "componentResults": members}
        grading = {"pass": False, "componentResults": [group, *members]}
        value["results"]["results"][0] |= {"gradingResult": grading, "namedScores": {"Tone": 2, "mrr": 0.5}}
        assert run_of(value).rows[0].scores == {"tone": 2 / 3, "assertions_passed": 2 / 3, "mrr": 0.5}

    def test_the_question_is_the_only_unknown_variable_or_the_mapped_one(self, run_of):
        value = sample("promptfoo")
        for number, result in enumerate(value["results"]["results"]):
            result["vars"] = {"inquiry": f"q{number}", "context": "text"}
        assert run_of(value).rows[1].question == "q1"
        for result in value["results"]["results"]:
            result["vars"]["language"] = "en"
        assert run_of(value).rows[1].question == "inquiry: q1; language: en"
        assert run_of(value, question="vars.inquiry").rows[1].question == "q1"


class TestRagChecker:
    def test_outputs(self, run_of):
        good, bad = run_of(sample("ragchecker")).rows
        assert (good.id, good.context_ids) == ("0", ["d00", "d01"])
        assert (bad.scores["overall_recall"], bad.scores["hallucination"]) == (0, 1)
        assert {name for name in good.scores if describe(name).stage == "retrieval"} == {
            "claim_recall",
            "context_precision",
        }

    def test_inputs_have_no_scores(self, run_of):
        value = sample("ragchecker")
        for result in value["results"]:
            del result["metrics"]
        assert [row.scores for row in run_of(value).rows] == [{}, {}]


class TestRagEvalHarness:
    def test_rows(self, run_of):
        run = run_of(sample("rag-eval-harness"))
        assert (run.label, run.commit, run.evaluators["mrr"]) == ("nightly", "1a2b3c4", "rag-eval-harness lexical")
        assert [row.abstained for row in run.rows] == [None, True, None]
        assert run.rows[2].error == "missing answer for traces adapter"

    def test_a_snapshot_without_rows_keeps_its_means(self, run_of):
        run = run_of(sample("rag-eval-harness") | {"rows": []})
        assert (run.means["faithfulness"], run.evaluators["faithfulness"]) == (0.8, "rag-eval-harness lexical")

    def test_an_unfinished_run_is_refused(self, run_of):
        with pytest.raises(InputError, match="'failed'"):
            run_of(sample("rag-eval-harness") | {"status": "failed"})
