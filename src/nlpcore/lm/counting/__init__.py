"""From text to a trie of n-gram counts."""
