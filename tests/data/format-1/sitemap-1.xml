<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemill set=sitemap.xml version=1 -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>https://example.com/</loc><lastmod>2026-03-01</lastmod></url>
<url><loc>https://example.com/about</loc><lastmod>2025-11-12</lastmod></url>
<url><loc>https://example.com/posts/</loc><lastmod>2026-02-20</lastmod></url>
</urlset>
