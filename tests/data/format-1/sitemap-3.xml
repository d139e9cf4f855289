<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemill set=sitemap.xml version=1 -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>https://example.com/tags/go%20&amp;%20web</loc><lastmod>2026-02-20</lastmod></url>
</urlset>
