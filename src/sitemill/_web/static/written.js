// The result of Split and Merge.
import { byteSize, counted, el, fill, number } from "./dom.js";
import { copyButton, download, findings, growing, heading, notices, place, table, totals } from "./parts.js";
import { address, limits, text } from "./server.js";

export function writtenTitle({ files, indexes, written }) {
  if (!files.length) return "Nothing was written";
  const index = indexes.length > 1 ? ` and ${indexes.length} indexes` : indexes.length ? " and an index" : "";
  return `${counted(written, "URL")} in ${counted(files.length, "file")}${index}`;
}

export function writtenView(id, result) {
  const files = [...result.indexes, ...result.files];
  const newest = result.files.reduce((latest, { lastmod }) => (lastmod > latest ? lastmod : latest), "");
  if (result.indexes.length === 1) result.indexes[0].lastmod ??= newest;
  const sum = [
    ["Rows read", result.read], [files.length ? "Written" : "Usable", result.written, "good"],
    ["Duplicates", result.duplicates], ["Skipped", result.skipped, "warning"],
  ];
  const zip = files.length > 0 && download(address(id, "sitemaps.zip"), "Download all as zip", { primary: true });
  return [
    heading(writtenTitle(result), zip),
    totals(sum, "totals.sum"),
    notices(result.notes),
    files.length > 0 && fileList(id, files, result),
    findings("Worth a look", result.findings.filter(({ rule }) => rule !== "loc-duplicate"), result.rules),
    files.length > 0 && steps(files, result),
    overlaps(result),
    rejects(id, result),
  ];
}

function fileList(id, files, { indexes, to_submit: toSubmit }) {
  const submitted = new Set(toSubmit.map((file) => file.name));
  const list = el("ul.files");
  const footer = growing(list, files, (file) => fileRow(id, file, indexes.includes(file), submitted.has(file.name)), 8);
  return el("section.card.flush", { "aria-label": "Files" }, list, footer);
}

function fileRow(id, file, isIndex, isSubmitted) {
  const preview = el("pre.preview", { tabindex: 0, role: "group", "aria-label": `Start of ${file.name}`, hidden: true });
  const toggle = el("button", { type: "button", "aria-expanded": "false", "aria-label": `Preview ${file.name}` }, "Preview");
  toggle.addEventListener("click", async () => {
    if (preview.hidden) fill(preview, await text(id, "preview", file.name).catch((error) => error.message));
    preview.hidden = !preview.hidden;
    toggle.setAttribute("aria-expanded", !preview.hidden);
  });
  const meter = el("meter", { max: limits.bytes, value: file.bytes, "aria-hidden": "true" });
  const isOver = file.bytes > limits.bytes || file.urls > limits.urls;
  return el("li",
    el("div.about",
      el("h3.wrap", file.name, " ",
        isOver ? el("span.badge.error", "Over the limit")
          : isSubmitted && el("span.badge.good", isIndex ? "Index: submit this one" : "Submit this one")),
      el("p.facts.muted",
        el("span", counted(file.urls, isIndex ? "sitemap" : "URL")),
        el("span", meter, `${byteSize(file.bytes)} of ${byteSize(limits.bytes)}`, file.name.endsWith(".gz") && " unpacked"),
        el("span", file.lastmod ? `Newest ${file.lastmod.slice(0, 10)}` : !isIndex && "No dates"))),
    el("div.row", toggle,
      copyButton(file.name, () => text(id, "text", file.name)),
      download(address(id, "files", file.name), "Download", { label: `Download ${file.name}` })),
    preview);
}

function steps(files, { to_submit: toSubmit }) {
  if (!files.every(({ url }) => /^https?:\/\//.test(url))) {
    const advice = "Search engines need each file's full URL. Start “File URL pattern” or “Public folder URL” with https:// and run it again.";
    return el("section.card", heading("Not ready to go online"), el("p.notice.warning", advice));
  }
  const folders = [...new Set(files.map(({ url }) => url.slice(0, url.lastIndexOf("/") + 1)))];
  const robots = toSubmit.map(({ url }) => `Sitemap: ${url}`).join("\n");
  const addresses = (urls) => urls.map((url, place) => [place > 0 && " and ", el("code.wrap", url)]);
  const upload = folders.length === 1
    ? [`Upload ${["the file", "both files"][files.length - 1] ?? `all ${number(files.length)} files`} to `, addresses(folders)]
    : ["Upload the files so that they answer at ", addresses(files.slice(0, toSubmit.length + 1).map(({ url }) => url)), " and so on"];
  return el("section.card", heading("Put it online"), el("ol.steps",
    el("li", upload, "."),
    el("li", "Add this to your robots.txt:",
      el("div.row.snippet", el("pre.grow.wrap", { id: "robots-line" }, robots), copyButton("the robots.txt line", () => robots))),
    el("li", "Submit ", addresses(toSubmit.map(({ url }) => url)), " in Google Search Console and Bing Webmaster Tools.")));
}

function overlaps({ inputs, overlaps }) {
  if (!(inputs?.length > 1)) return null;
  const shared = (overlaps ?? []).filter(({ urls }) => urls);
  return el("section.card", heading("Inputs"),
    table(["Input", "Rows", "Duplicates within it"], inputs, (row) => [row.name, number(row.read), number(row.duplicates)]),
    shared.length > 0 && table(["Input", "Other input", "URLs in both"], shared, (row) => [row.a, row.b, number(row.urls)]));
}

function rejects(id, { rejects, rules, skipped, duplicates }) {
  const where = (row) => [el("code", row.loc || "(empty)"), el("p.muted", place(row.source, row.line))];
  const card = (name, title, total, column, explain) => rejects[name]?.length > 0 && el("section.card", { id: name },
    heading(title, download(address(id, `${name}.csv`), "Download CSV", { label: `Download CSV of ${title}` })),
    table(["Row", column], rejects[name], (row) => [where(row), explain(row)], total));
  const reason = (row) => [rules[row.reason]?.reason ?? row.reason, row.detail && el("p.muted", row.detail)];
  return [
    card("skipped", counted(skipped, "skipped row"), skipped, "Reason", reason),
    card("duplicates", counted(duplicates, "duplicate"), duplicates, "Duplicate of", (row) => el("code", row.detail)),
  ];
}
