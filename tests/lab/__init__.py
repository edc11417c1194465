"""A small real RAG pipeline to test ragwhy against. It never imports ragwhy, so the two share no blind spots.

The help centre describes Tidewick, a fictional file-sharing product. Its articles and the questions in golden.jsonl
are model-written, and the references, relevant documents and evidence are model-labelled.
"""
