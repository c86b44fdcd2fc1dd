"""What callers send and get: messages, errors, limits and the table of operations."""
