// What "Try an example" fills in. Each has a few faults, so that the result has something to show.
const SITE = "https://example.com";
const TEAS = ["sencha", "assam", "darjeeling", "earl-grey", "oolong", "rooibos", "matcha", "jasmine"];

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
const pages = [
  "/", "/about", ...TEAS.map((tea) => `/teas/${tea}`), "/blog/how-to-brew", "/blog/water-matters", "/contact",
].map((path, place) => [SITE + path, daysAgo(2 + ((place * place * 7) % 190))]);

const table = (rows) => ["url,lastmod", ...rows.map((row) => row.join(",")), ""].join("\n");
const sitemap = (rows) => [
  '<?xml version="1.0" encoding="UTF-8"?>',
  '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">',
  ...rows.map(([loc, lastmod]) => `<url><loc>${loc}</loc><lastmod>${lastmod}</lastmod></url>`),
  "</urlset>\n",
].join("\n");

const duplicate = [`${SITE}/about/`, daysAgo(9)];
const relative = ["teas/chai", daysAgo(4)];

export const EXAMPLES = {
  split: { text: table([...pages, duplicate, relative]), options: { max_urls: "5" } },
  merge: {
    text: "",
    files: [new File([sitemap(pages.slice(0, 10))], "shop.xml"), new File([table(pages.slice(8))], "blog.csv")],
  },
  check: {
    text: sitemap([
      ...pages, duplicate, relative, [`${SITE}/teas/chai?utm_source=mail`, daysAgo(3)], [`${SITE}/gifts`, "last week"],
    ]),
  },
  diff: {
    text: table(pages.slice(0, -1)),
    newer: table([[pages[0][0], daysAgo(1)], ...pages.slice(1, 4), ...pages.slice(6), [`${SITE}/teas/chai`, daysAgo(1)]]),
  },
};
