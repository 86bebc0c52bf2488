"""Pages, pictures, plots and Perfetto traces."""
