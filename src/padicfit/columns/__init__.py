"""What each column of a table is, decided once: text, labels, numbers, dates or vectors."""
