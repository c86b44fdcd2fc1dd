"""Label Studio's ML backend protocol, and the JSON that it shares with label files."""
