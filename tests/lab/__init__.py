"""A small real RAG pipeline to test ragwhy against. It never imports ragwhy, so the two share no blind spots.

The help centre describes Tidewick, a fictional file-sharing product. Its articles and the questions in golden.jsonl
are model-written, and the references, relevant documents and evidence are model-labelled.

`incidents.generate` makes labelled pairs of runs on any corpus. It injects the changes in faults/, and `truth`
measures the harm that they really did. The faults and the phrases in other languages are model-written too.
"""
