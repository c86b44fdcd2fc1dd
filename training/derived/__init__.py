"""Labelled sets made from other labelled sets, to train on more kinds of object than they hold."""
