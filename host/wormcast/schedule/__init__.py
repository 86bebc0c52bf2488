"""The one `Schedule` type, with its checker, its timing and its compiler."""
