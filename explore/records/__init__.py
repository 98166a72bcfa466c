"""What runs store: the journal, game records, training data, KIF and CSA."""
