"""The phrase-pattern scorer: its lexicon, its engine, and learning values from labelled texts."""
