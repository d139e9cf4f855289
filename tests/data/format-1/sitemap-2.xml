<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemill set=sitemap.xml version=1 -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>https://example.com/posts/hello</loc><lastmod>2026-01-10</lastmod></url>
<url><loc>https://example.com/posts/embedding-files</loc><lastmod>2026-02-03T09:30:00+01:00</lastmod></url>
<url><loc>https://example.com/search?q=caf%C3%A9&amp;page=2</loc></url>
</urlset>
