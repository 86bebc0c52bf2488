"""What the benchmarks share: the rows of a Markdown table, and CPU time."""

from time import process_time


def row(*cells):
    """A cell that is None stays empty."""
    print("|", " | ".join("" if cell is None else str(cell) for cell in cells), "|", flush=True)


def header(*cells):
    """Begins a table that has names in its first column, and figures in the others."""
    print()
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def timed(work, *arguments, **options):
    """What `work` gives, and the CPU seconds that it took in this process."""
    start = process_time()
    return work(*arguments, **options), process_time() - start
