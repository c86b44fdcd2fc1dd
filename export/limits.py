"""What engines are built for. Imports nothing, since the settings read it."""

MAX_BATCH = 16
