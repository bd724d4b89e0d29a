"""The search page: its server, its templates, and the files of an indexed folder."""
