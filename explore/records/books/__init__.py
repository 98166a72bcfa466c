"""Other programs' opening books and game records, read as openings."""
