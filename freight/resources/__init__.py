"""The columns of a freight book, of a file of shipments to rate, and of diesel prices."""
