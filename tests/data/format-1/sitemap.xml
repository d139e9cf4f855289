<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemill set=sitemap.xml version=1 -->
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<!-- sitemill name=sitemap-1.xml number=1 urls=3 sha256=a72a8b521bd7db2e02cfb8d4754af10f3c75a95323fc25167566eff602d15ae1 -->
<sitemap><loc>https://example.com/sitemap-1.xml</loc><lastmod>2026-03-01</lastmod></sitemap>
<!-- sitemill name=sitemap-2.xml number=2 urls=3 sha256=00d292a88497851774a8727f791d0e24fe3a6ece193b5f625e18fbe09f7e6c61 -->
<sitemap><loc>https://example.com/sitemap-2.xml</loc><lastmod>2026-02-03T09:30:00+01:00</lastmod></sitemap>
<!-- sitemill name=sitemap-3.xml number=3 urls=1 sha256=1170293213c0d3622257728a28b46fea82cb4859b674a7966c1b4bd17766866c -->
<sitemap><loc>https://example.com/sitemap-3.xml</loc><lastmod>2026-02-20</lastmod></sitemap>
</sitemapindex>
