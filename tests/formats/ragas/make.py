"""Writes the samples beside it. Run it with ragas 0.4.3, langchain-community 0.4.1 and rapidfuzz; it calls no model."""

import asyncio
import os
from pathlib import Path
from shutil import move
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
SAMPLES = [
    {
        "user_input": "When is a declined card retried?",
        "retrieved_contexts": ["We retry a card after 3 days.", 'It\'s called "dunning",\nand it is free.'],
        "reference_contexts": ["We retry a card after 3 days."],
        "retrieved_context_ids": ["cards", "dunning"],
        "reference_context_ids": ["cards"],
        "response": "After 3 days.",
        "reference": "After 3 days.",
    },
    {
        "user_input": "Can I pay in €?",
        "retrieved_contexts": ["Seats are billed monthly."],
        "reference_contexts": ["We take € and £."],
        "retrieved_context_ids": [7],
        "reference_context_ids": [8],
        "response": "No.",
        "reference": "Yes.",
    },
]


def main():
    os.environ["RAGAS_DO_NOT_TRACK"] = "true"
    from ragas import Dataset, EvaluationDataset, evaluate, experiment
    from ragas.metrics import FactualCorrectness, IDBasedContextRecall, NonLLMContextRecall
    from ragas.metrics.collections import ExactMatch

    class Offline(FactualCorrectness):
        """Keeps the metric's name and mode. Its judge fails on one row, which leaves a NaN."""

        async def _single_turn_ascore(self, sample, callbacks):
            if sample.response != sample.reference:
                raise TimeoutError
            return 0.75

    dataset = EvaluationDataset.from_list(SAMPLES)
    dataset.to_jsonl(HERE / "dataset.jsonl")
    dataset.to_csv(HERE / "dataset.csv")
    metrics = [NonLLMContextRecall(), IDBasedContextRecall(), Offline(llm=object())]
    table = evaluate(dataset, metrics, show_progress=False).to_pandas()
    table.to_csv(HERE / "result.csv")
    for orient in ("columns", "index", "records", "split", "table", "values"):
        table.to_json(HERE / f"result-{orient}.json", orient=orient)

    @experiment()
    async def answer(row):
        score = await ExactMatch().ascore(reference=row["reference"], response=row["response"])
        return {**row, "exact_match": score.value}

    with TemporaryDirectory() as folder:
        asyncio.run(answer.arun(Dataset("golden", "local/csv", root_dir=folder, data=SAMPLES), name="experiment"))
        move(Path(folder, "experiments", "experiment.csv"), HERE / "experiment.csv")


if __name__ == "__main__":
    main()
