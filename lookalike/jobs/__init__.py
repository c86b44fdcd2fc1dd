"""The work behind the commands that take more than one call: a folder, a video, and a set made from labels."""
