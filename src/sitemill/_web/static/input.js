// One input: text, files and addresses together.
import { announce, byteSize, counted, el, fill } from "./dom.js";
import { limits } from "./server.js";

const LONGEST_TEXT = 100_000; // A text box takes seconds to lay out much more, so longer pastes are attached.
const LARGEST_INSPECTED = 20_000_000;
const PASTED = "pasted text";
const FULL_ADDRESS = /^https?:\/\/\S+$/i;
const LOCAL_HOST = /^(localhost|[\d.]{7,15})(:\d+)?(\/\S*)?$/i;
const BARE_HOST = /^([\p{L}\d-]+\.)+(?!(xml|gz|txt|csv|tsv|jsonl?|xlsx?|html?|db|sqlite)(\/|$))\p{L}{2,}(:\d+)?(\/\S*)?$/iu;
const SITEMAP_FILE = /\.xml(\.gz)?(\?.*)?$|sitemap[^/]*\.(txt|gz)$/i;

function asAddress(line) {
  if (FULL_ADDRESS.test(line)) return line;
  if (LOCAL_HOST.test(line)) return `http://${line}`;
  return BARE_HOST.test(line) ? `https://${line}` : null;
}

/** The text as addresses to fetch, if it is one address or a list of sitemap files. Else it is a list of pages. */
function addressesIn(text) {
  const addresses = text.trim().split(/\s*\n\s*/, limits.inputs + 1).map(asAddress);
  if (addresses.includes(null) || addresses.length > limits.inputs) return [];
  return addresses.length === 1 || addresses.every((address) => SITEMAP_FILE.test(address)) ? addresses : [];
}

function lineCount(text) {
  let lines = text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

export class Input {
  #attached = [];
  exampleOf = null; // The mode whose example it holds, until the user changes it.

  constructor(id, onChange) {
    this.onChange = onChange;
    this.label = el("label.title.grow", { for: id, id: `${id}-title` });
    this.box = el("textarea", {
      id, spellcheck: "false", wrap: "off",
      placeholder: "Paste URLs, a table or sitemap XML,\nor type a site's address",
      input: () => this.#changed(), paste: (event) => this.#pasted(event),
    });
    this.picker = el("input", {
      type: "file", multiple: true, hidden: true, id: `${id}-files`,
      change: () => { this.add(this.picker.files); this.picker.value = ""; },
    });
    this.list = el("ul.attached");
    this.fetching = el("input", { type: "checkbox", checked: true, change: onChange });
    this.fetchText = el("span.wrap");
    this.fetchOffer = el("label.check", { hidden: true }, this.fetching, this.fetchText);
    this.clearButton = el("button.link", { type: "button", hidden: true, click: () => this.#cleared() }, "Clear");
    const choose = el("button.link", { type: "button", click: () => this.picker.click() }, "choose files");
    const hint = el("p.muted", "Drop or ", choose, ": XML, CSV, Excel, gzip. ",
      el("span.unbroken", `Up to ${byteSize(limits.upload)}.`));
    this.element = el("div.input", { role: "group", "aria-labelledby": `${id}-title` },
      el("div.row", this.label, this.clearButton),
      el("div.dropzone", this.box, this.list, hint, this.picker),
      this.fetchOffer);
  }

  get isEmpty() {
    return !this.#attached.length && !this.box.value.trim();
  }

  /** Whether it is worth sending to the server unasked, to list an index's children. */
  async mayHoldIndex() {
    const { files } = this.value();
    if (files.reduce((sum, file) => sum + file.size, 0) > LARGEST_INSPECTED) return false;
    const heads = await Promise.all(files.map((file) => file.slice(0, 4000).text().catch(() => "")));
    return heads.some((head) => head.includes("sitemapindex"));
  }

  value() {
    const text = this.box.value;
    const addresses = this.fetching.checked ? addressesIn(text) : [];
    const typed = text.trim() && !addresses.length ? [new File([text], PASTED)] : [];
    return { addresses, files: [...typed, ...this.#attached.map(({ file }) => file)] };
  }

  set(text, files = []) {
    this.#empty();
    this.box.value = text;
    this.add(files);
  }

  add(files, detail) {
    if (this.exampleOf) this.#empty();
    this.#attached.push(...Array.from(files, (file) => ({ file, detail })));
    this.#listFiles();
    if (files.length) announce(`${counted(files.length, "file")} added.`);
  }

  #empty() {
    this.box.value = "";
    this.#attached = [];
    this.exampleOf = null;
  }

  #cleared() {
    this.set("");
    this.box.focus();
  }

  #pasted(event) {
    if (this.exampleOf) this.set(""); // Or its pages would end up among the user's.
    const text = event.clipboardData.getData("text/plain");
    if (text.length > LONGEST_TEXT) this.add([new File([text], PASTED)], counted(lineCount(text), "line"));
    else if (!text && event.clipboardData.files.length) this.add(event.clipboardData.files);
    else return;
    event.preventDefault();
  }

  #listFiles() {
    const remove = (place) => {
      this.#attached.splice(place, 1);
      this.#listFiles();
      this.box.focus();
    };
    fill(this.list, this.#attached.map(({ file, detail }, place) => el("li.row",
      el("span.grow.wrap", file.name),
      el("span.muted", detail && `${detail}, `, byteSize(file.size)),
      el("button.remove", { type: "button", "aria-label": `Remove ${file.name}`, click: () => remove(place) }, "×"))));
    this.#changed();
  }

  #changed() {
    this.exampleOf = null;
    const addresses = addressesIn(this.box.value);
    const [first] = addresses;
    this.fetchOffer.hidden = !first;
    if (addresses.length > 1) fill(this.fetchText, `Fetch these ${addresses.length} sitemaps`);
    else if (first) fill(this.fetchText, SITEMAP_FILE.test(first) ? "Fetch this sitemap" : "Find and fetch this site's sitemaps");
    else this.fetching.checked = true;
    this.clearButton.hidden = this.isEmpty;
    this.onChange();
  }
}
