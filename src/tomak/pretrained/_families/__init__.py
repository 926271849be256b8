"""The classes of model families. Most are a row of data: files, special tokens, columns and a padding side.

Each module is imported when one of its classes is first used. `_catalog` says which model gets which class.
"""
