"""Reading the binary files that KenLM's ``build_binary`` writes."""
