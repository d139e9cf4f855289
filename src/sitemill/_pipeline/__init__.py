"""The one pipeline behind build, split and merge: spool, resolve, place, publish."""
