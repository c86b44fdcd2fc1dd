"""Label formats that other tools read, one to a file. Each turns a `Dataset` into the text of its files."""
