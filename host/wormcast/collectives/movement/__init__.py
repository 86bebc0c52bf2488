"""Sort, rank, concentrate, distribute, generalize, and random access read and write."""
