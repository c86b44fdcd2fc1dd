"""Fitting the model of how far a correction reaches, to the corrections of simulated users."""
