"""The web page at /: its static files, and the routes that only it uses."""
