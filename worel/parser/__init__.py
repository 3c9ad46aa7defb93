"""The built-in tokenizer, sentence splitter, tagger, lemmatizer and dependency parser."""
