// Pieces that the results share.
import { announce, el, fill, number } from "./dom.js";
import { inPageWords } from "./options.js";

export const heading = (title, ...actions) => el("div.row.heading", el("h2.grow", title), actions);
export const notices = (texts) => texts.map((text) => el("p.notice.warning", inPageWords(text)));
export const place = (source, line) => (line ? `${source}, line ${number(Number(line))}` : source);

export function totals(tiles, className = "totals") {
  const tile = ([label, value, tone]) => el(`div.${(value && tone) || "plain"}`, el("dt", label), el("dd", number(value)));
  return el(`dl.${className}`, tiles.map(tile));
}

export function download(href, text, { label, primary } = {}) {
  return el(primary ? "a.button.primary" : "a.button", { href, download: true, "aria-label": label }, text);
}

/** `getText` may be slow. The clipboard is claimed at once, as browsers allow that only during the click. */
export function copyButton(label, getText) {
  const button = el("button.copy", { type: "button", "aria-label": `Copy ${label}` }, "Copy");
  button.addEventListener("click", async () => {
    const content = Promise.resolve(getText()).then((text) => new Blob([text], { type: "text/plain" }));
    const copied = await navigator.clipboard.write([new ClipboardItem({ "text/plain": content })]).then(() => true, () => false);
    fill(button, copied ? "Copied" : "Failed");
    announce(copied ? `Copied ${label}.` : `Could not copy ${label}.`);
    setTimeout(() => fill(button, "Copy"), 2000);
  });
  return button;
}

/** A few items, and a button for more. `total` may exceed the items, when only a download has them all. */
export function growing(container, items, drawItem, first, total = items.length, rest = "The download has them all.") {
  const footer = el("p.muted");
  const show = (count) => {
    container.append(...items.slice(container.children.length, count).map(drawItem));
    const shown = container.children.length;
    const showMore = () => {
      show(shown + 100);
      Object.assign(container.children[shown], { tabIndex: -1 }).focus({ preventScroll: true });
    };
    const more = shown < items.length ? el("button.link", { type: "button", click: showMore }, "Show more") : rest;
    fill(footer, `Showing ${number(shown)} of ${number(total)}. `, more).hidden = shown >= total;
  };
  show(first);
  return footer;
}

export function table(titles, rows, cellsOf, total) {
  const body = el("tbody");
  const footer = growing(body, rows, (row) => el("tr", cellsOf(row).map((cell) => el("td.wrap", cell))), 6, total);
  return [el("table.rows", el("thead", el("tr", titles.map((title) => el("th", { scope: "col" }, title)))), body), footer];
}

export function findings(title, listed, rules) {
  const item = ({ rule, severity, count, samples }) => el("li", el("details",
    el("summary",
      el(`span.badge.${severity}`, number(count)), " ", rules[rule].reason, " ",
      el("span.muted", `(${rules[rule].outcome})`)),
    el("p", el("strong", "Fix: "), inPageWords(rules[rule].fix)),
    el("ul.samples", samples.map(({ source, line, value }) =>
      el("li", el("code.wrap", value), " ", el("span.muted.wrap", place(source, line)))))));
  return listed.length > 0 && el("section.card", heading(title), el("ul.findings", listed.map(item)));
}
