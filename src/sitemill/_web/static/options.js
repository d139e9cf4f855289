// The options form. Names are the library's, and an empty field leaves the library's default in force.
import { byId, debounced, el, fill, number } from "./dom.js";
import { limits, names } from "./server.js";

const WRITE = ["split", "merge"];
const READ = [...WRITE, "diff"];
const SPLIT = ["split"];

const IN_VIEW = [
  { name: "max_urls", label: "URLs per file", modes: SPLIT, half: true, numeric: true, example: number(limits.urls) },
  { name: "format", label: "Format", modes: WRITE, half: true,
    choices: { "": "XML sitemap", txt: "Text", rss: "RSS feed", atom: "Atom feed", mrss: "Media RSS" } },
  { name: "pattern", label: "File URL pattern", modes: SPLIT, example: "e.g. https://example.com/sitemap-N.xml" },
  { name: "base_url", label: "Base URL", modes: WRITE, example: "e.g. https://example.com",
    help: "Completes paths such as /about. Other sites' URLs are skipped." },
  { name: "gzip", label: "Compress with gzip", modes: WRITE, flag: true },
  { name: "public_url", label: "Public folder URL", modes: ["check"], example: "e.g. https://example.com/",
    help: "Where the files will be published, to check that they may list these URLs." },
  { name: "live", label: "Fetch the listed pages too", modes: ["check"], flag: true },
  { name: "sample", label: "Pages to fetch per file", modes: ["check"], numeric: true, example: "All", needs: "live" },
];

const FOLDED = [
  { name: "include", label: "Keep only", modes: WRITE, half: true, several: true, example: "e.g. /blog/*" },
  { name: "exclude", label: "Leave out", modes: WRITE, half: true, several: true, example: "e.g. *.pdf /tag/*" },
  { name: "drop_params", label: "Remove parameters", modes: WRITE, half: true, several: true, example: "e.g. utm_* gclid" },
  { name: "trailing_slash", label: "Trailing slash", modes: WRITE, half: true,
    choices: { "": "Keep as given", add: "Add", strip: "Remove" } },
  { name: "dedupe", label: "/a and /a/ are", modes: WRITE, half: true, choices: { "": "One page", exact: "Two pages" } },
  { name: "fragments", label: "URLs with a #fragment", modes: WRITE, half: true,
    choices: { "": "Cut it off", skip: "Skip the URL" } },
  { name: "date_format", label: "03/04/2026 means", modes: WRITE, half: true,
    choices: { "": "Work it out", "day-first": "3 April", "month-first": "March 4" } },
  { name: "timezone", label: "Time zone", modes: WRITE, half: true, example: "e.g. Europe/Berlin" },
  { name: "loc_column", label: "URL column", modes: READ, half: true, example: "Automatic" },
  { name: "lastmod_column", label: "Date column", modes: READ, half: true, example: "Automatic" },
  { name: "sheet", label: "Worksheet", modes: READ, half: true, example: "Automatic" },
  { name: "encoding", label: "Text encoding", modes: READ, half: true, example: "UTF-8" },
  { name: "template", label: "URL template", modes: READ, example: "e.g. /products/{slug}" },
  { name: "public_url", label: "Public folder URL", modes: WRITE, example: "e.g. https://example.com/sitemaps/" },
  { name: "index_name", label: "Index file name", modes: SPLIT, half: true, example: "sitemap.xml" },
  { name: "max_bytes", label: "Bytes per file", modes: SPLIT, half: true, numeric: true, example: number(limits.bytes) },
  { name: "no_index", label: "No index if one file is enough", modes: SPLIT, flag: true },
  { name: "sort_query", label: "Sort query parameters", modes: WRITE, flag: true },
  { name: "pretty", label: "Indent the XML", modes: WRITE, flag: true },
  { name: "strict", label: "Write nothing if a row is bad", modes: WRITE, flag: true },
  { name: "allow_partial", label: "Go on if an input is incomplete", modes: WRITE, flag: true },
  { name: "paths", label: "If the base URL has a path, paths start", modes: WRITE,
    choices: { "": "Ask if unclear", "below-base": "Below the base URL", "from-root": "At the site's root" } },
  { name: "ignore", label: "Rules to ignore", modes: ["check"], several: true, example: "e.g. loc-not-ascii mixed-hosts" },
];

const FIELDS = [...IN_VIEW, ...FOLDED];
const field = (name) => FIELDS.find((each) => each.name === name);
let mode;

function draw(each, place) {
  const id = `option-${place}`;
  const shared = { id, name: each.name, "aria-describedby": `${id}-note` };
  each.note = el("div.note.muted.wrap", { id: `${id}-note` }, each.help);
  if (each.flag) {
    each.control = el("input", { ...shared, type: "checkbox" });
    each.element = el("div.field", el("label.check", each.control, each.label), each.note);
    return;
  }
  each.control = each.choices
    ? el("select", shared, Object.entries(each.choices).map(([value, text]) => el("option", { value }, text)))
    : el("input", { ...shared, placeholder: each.example, spellcheck: "false", inputmode: each.numeric && "numeric" });
  each.element = el(each.half ? "div.field.half" : "div.field", el("label", { for: id }, each.label), each.control, each.note);
}

function valueOf({ control, flag, several }) {
  const typed = control.value.trim();
  return flag ? control.checked : several && typed ? typed.split(/\s+/) : typed;
}

const applies = (each) => each.modes.includes(mode) && (!each.needs || valueOf(field(each.needs)));

export function values() {
  return Object.fromEntries(FIELDS.filter((each) => applies(each) && valueOf(each)).map((each) => [each.name, valueOf(each)]));
}

/** The library's messages name flags. Here, the user knows the fields' labels. */
export function inPageWords(message) {
  const worded = message.replace(/(?<![\w/-])--([a-z-]+)/g, (flag, name) => {
    const label = field(name.replaceAll("-", "_"))?.label;
    return label ? `“${label}”` : flag;
  });
  return worded.replace(/^[a-z]+(?= )(?<!^sitemill)/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/(?<![.?!])$/, ".");
}

/** Unfold the options if the message points at a folded one. */
export function reveal(message) {
  const named = (each) => applies(each) && message.includes(`--${each.name.replaceAll("_", "-")}`);
  if (FOLDED.some(named)) byId("more").open = true;
}

/** Fill empty fields for an example. The function returned empties those that the user has not changed. */
export function suggest(suggested) {
  const filled = Object.entries(suggested).map(([name, value]) => [field(name).control, value]).filter(([control]) => !control.value);
  for (const [control, value] of filled) control.value = value;
  refresh();
  return () => {
    for (const [control, value] of filled) if (control.value === value) control.value = "";
    refresh();
  };
}

const caution = (text) => el("p.caution.warning", text);

function noteClamp() {
  const { control, note } = field("max_urls");
  const typed = control.value.replace(/[,. ](?=\d{3})/g, "").trim();
  if (typed && !/^-?\d+$/.test(typed)) fill(note, caution("Type a whole number."));
  else if (typed > limits.urls) fill(note, caution(`Capped at ${number(limits.urls)}, the limit.`));
  else fill(note, typed && typed < 1 && caution("Raised to 1, the least."));
}

let previews = 0;
const previewNames = debounced(80, async () => {
  if (mode !== "split") return;
  const asked = ++previews;
  const wanted = ["pattern", "base_url", "public_url", "index_name", "format", "gzip"];
  const options = Object.entries(values()).filter(([name]) => wanted.includes(name));
  const { addresses, error } = await names(options).catch((failure) => ({ error: failure.message }));
  if (asked !== previews) return;
  if (error) return fill(field("pattern").note, caution(inPageWords(error)));
  const relative = !/^https?:\/\//.test(addresses[0]);
  const hasFolder = valueOf(field("pattern")).includes("/") || valueOf(field("public_url"));
  const effect = hasFolder ? "Search engines need one in the index." : "The index will use the site of the first URL.";
  fill(field("pattern").note,
    el("p.names", addresses.map((address) => el("code", address)), el("code", "…")),
    relative && (hasFolder || valueOf(field("pattern"))) && caution(`This is not a full URL. ${effect}`));
});

function refresh() {
  for (const each of FIELDS) each.element.hidden = !applies(each);
  const inUse = FOLDED.filter((each) => applies(each) && valueOf(each)).length;
  fill(byId("more-count"), `${inUse} set`).hidden = !inUse;
  byId("options").hidden = !IN_VIEW.some(applies);
  noteClamp();
  previewNames();
}

export function showFor(chosen) {
  mode = chosen;
  refresh();
}

export function drawOptions(onChange) {
  FIELDS.forEach(draw);
  for (const [id, fields] of [["options", IN_VIEW], ["more-options", FOLDED]]) {
    fill(byId(id), fields.map((each) => each.element)).addEventListener("input", () => { refresh(); onChange(); });
  }
}
