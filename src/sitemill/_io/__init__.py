"""Bytes in and out: streams, HTTP, folders, buckets and robots.txt."""
