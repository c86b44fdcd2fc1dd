"""One module for each label format.

One that is read has a `read_*` function, which `sources.py` chooses. One that is written has `MAIN_FILE` and `files`,
which turns `Predictions` into the text of its files, and is listed in `labelling/run.py`.
"""
