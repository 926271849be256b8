"""Reading and writing tokenizers' files. The public ways in are `tomak.load` and the methods of `Tokenizer`."""
