"""What sitemill writes, a file per format, and how it reads its own plain forms back."""
