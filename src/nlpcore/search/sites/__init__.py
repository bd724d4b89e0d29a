"""Reading web sites: their text and their links."""
