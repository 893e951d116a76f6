"""Word inflection: words as 2-adic numbers, and rules as lines on balls."""
