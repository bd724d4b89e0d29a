"""Ways into nlpcore from other tools."""
