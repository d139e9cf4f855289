"""What is served over HTTP: published sets, and the local page."""
