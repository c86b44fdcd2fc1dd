"""Labelling a folder, and making a prompt set from a labelled one."""
