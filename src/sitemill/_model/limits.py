"""The protocol's limits, and sitemill's own limits on what it will read."""

MEBIBYTE = 1 << 20

MAX_URLS = 50_000
MAX_BYTES = 50 * MEBIBYTE
MIN_LOC_LENGTH = 12  # The XSD's minimum.
MAX_LOC_LENGTH = 2_047
MAX_IMAGES = 1_000
MAX_NEWS = 1_000
NEWS_DAYS = 2
RETIRED_DAYS = 30
MAX_ROBOTS_BYTES = 512_000

MAX_ENTRY_BYTES = 16 * MEBIBYTE  # One XML entry, comment, line or JSON record.
MAX_XML_DEPTH = 256  # The limit of libxml2.
MAX_INDEX_DEPTH = 5
MAX_CHILDREN = 500_000
MAX_GZIP_LAYERS = 3
MAX_GZIP_RATIO = 500  # Real sitemaps pack 10 to 100 times; deflate tops out near 1,000.
GZIP_RATIO_FLOOR = 64 * MEBIBYTE  # Below this much output any ratio is harmless.
MAX_DOWNLOAD_BYTES = 1024 * MEBIBYTE
MAX_UNPACKED_DOWNLOAD_BYTES = 4096 * MEBIBYTE
MAX_DOWNLOAD_SECONDS = 600
MAX_PAGE_BYTES = 15 * MEBIBYTE  # What Googlebot reads of a page.
MAX_REDIRECTS = 10
MAX_SECTIONS = 5_000
