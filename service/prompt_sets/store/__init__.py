"""Where prompt sets are kept."""
