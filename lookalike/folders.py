"""Where Lookalike keeps its files, unless a setting names another place."""

import platformdirs

DATA_DIR = platformdirs.user_data_path("lookalike")
CACHE_DIR = platformdirs.user_cache_path("lookalike")
