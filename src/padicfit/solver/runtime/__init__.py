"""What a search runs on: its clock, its count of work, and its workers."""
