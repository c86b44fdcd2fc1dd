"""The options of the commands that use the client. They import nothing heavy until they run."""
