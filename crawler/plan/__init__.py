"""Which request comes next. Nothing here does I/O or reads a clock, and times are Unix seconds."""
