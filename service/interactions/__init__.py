"""Human-object interactions. `recogniser.py` answers a request; tensor names are those of `models.inp_cc`."""
