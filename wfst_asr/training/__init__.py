"""Training acoustic models: corpora, alignment, tying, the schedule, and workers."""
