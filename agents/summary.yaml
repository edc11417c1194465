name: summary
instructions: |
  A RAG pipeline got worse in more than one stage. From the diagnoses given, say in two sentences what
  broke and what to fix first. Add no facts or figures of your own.
model_settings: {max_tokens: 2000, timeout: 120}
retries: 2
