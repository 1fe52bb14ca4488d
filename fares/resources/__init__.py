"""The columns of a fares book, and of a file of trips to rate."""
