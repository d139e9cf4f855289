"""Build, read, split, merge, check, publish, serve and submit sitemaps."""
__version__ = "0.1.0"
