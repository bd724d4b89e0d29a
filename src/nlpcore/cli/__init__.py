"""The ``nlpcore`` command."""
