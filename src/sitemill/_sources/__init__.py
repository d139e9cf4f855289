"""Sources: each turns one kind of input into batches of raw rows."""
