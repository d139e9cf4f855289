// Ties the inputs, the options and the results together.
import { announce, byId, counted, debounced, el, fill, number } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { Input } from "./input.js";
import { MODES } from "./modes.js";
import { drawOptions, inPageWords, reveal, showFor, suggest, values } from "./options.js";
import { growing, heading } from "./parts.js";
import { discard, runJob } from "./server.js";

const results = {}; // The last of each mode: its id, its element, and what it was made from.
let mode = "split";
let edits = 0;
let fetchAgreed = false;
let running = null;
let inspecting = null;
let withdrawSuggestions = null;

const first = new Input("input", inputChanged);
const second = new Input("newer", inputChanged);
const exampleButton = el("button.link", { type: "button", click: fillExample }, "Try an example");
first.label.after(exampleButton);

const inputs = () => (mode === "diff" ? { old: first, new: second } : { input: first });
const fingerprint = () => JSON.stringify([edits, values()]);

function inputChanged() {
  edits++;
  withdrawSuggestions?.();
  withdrawSuggestions = null;
  fetchAgreed = false;
  inspecting?.abort();
  byId("children").hidden = true;
  showResult();
  inspect();
}

/** Show an index's children as soon as it is pasted. */
const inspect = debounced(250, async () => {
  const { signal } = (inspecting = new AbortController());
  if (mode === "diff" || running || fetchAgreed || !(await first.mayHoldIndex()) || signal.aborted) return;
  const { children } = await runJob({ mode: "inspect", sides: { input: first.value() } }, signal);
  if (children && !signal.aborted) offerChildren(children);
});

function offerChildren({ count, shown }) {
  const title = `This index lists ${counted(count, "sitemap")}`;
  const them = count === 1 ? "it" : "them";
  const agree = () => { fetchAgreed = true; run(); };
  const list = el("ul.addresses");
  const item = ({ loc, lastmod }) => el("li.row", el("code.wrap.grow", loc), el("span.muted", lastmod?.slice(0, 10)));
  fill(byId("children"),
    heading(title, el("button.primary", { type: "button", click: agree }, `Fetch ${them} and ${MODES[mode].action.toLowerCase()}`)),
    el("p.muted", `An index holds no pages itself. Fetch ${them} from the site, or add the files to the input.`),
    list, growing(list, shown, item, 8, count, "")).hidden = false;
  announce(title);
  showResult();
}

function fillExample() {
  const { text, files, newer, options = {} } = EXAMPLES[mode];
  if (newer) second.set(newer);
  first.set(text, files);
  for (const input of Object.values(inputs())) input.exampleOf = mode;
  withdrawSuggestions = suggest(options);
  run();
}

function showProgress({ stage, done, total }) {
  fill(byId("stage"), `${stage}…`);
  fill(byId("done"), total ? `${Math.floor((100 * done) / total)}%` : done > 0 && number(done));
  if (total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
}

function showProblem(message) {
  fill(byId("problem"), message && el("p.notice.error", inPageWords(message)));
  if (message) reveal(message);
}

function showResult() {
  const kept = results[mode];
  const busy = Boolean(running);
  const { promise, detail } = MODES[mode];
  for (const each of Object.values(results)) each.element.hidden = each !== kept;
  fill(welcome, el("img", { src: "welcome.svg", alt: "", width: 220, height: 120 }), el("h2", promise), el("p.muted", detail));
  welcome.hidden = Boolean(kept) || byId("problem").hasChildNodes() || !byId("children").hidden;
  byId("result").hidden = busy;
  byId("working").hidden = !running;
  byId("stale").hidden = busy || !kept || kept.madeFrom === fingerprint();
  // An example must never replace the user's own input.
  const isFree = (input) => input.isEmpty || (input.exampleOf && input.exampleOf !== mode);
  exampleButton.hidden = busy || !Object.values(inputs()).every(isFree);
}

function forgetResult() {
  if (!results[mode]) return;
  discard(results[mode].id);
  results[mode].element.remove();
  delete results[mode];
}

function keep({ id, result, error }, madeFrom) {
  forgetResult();
  results[mode] = { id, madeFrom, isRefusal: Boolean(error), element: el("div.stack", MODES[mode].view(id, result)) };
  byId("result").append(results[mode].element);
  announce(MODES[mode].title(result));
}

async function run() {
  if (running) return;
  const empty = Object.values(inputs()).find((input) => input.isEmpty);
  showProblem(empty && (mode === "diff" ? "Fill in both Before and After." : "Paste some URLs, add a file or type a site's address first."));
  if (empty) {
    showResult();
    return empty.box.focus();
  }
  inspecting?.abort();
  running = new AbortController();
  byId("children").hidden = true;
  setBusy(true);
  const madeFrom = fingerprint();
  const sides = Object.fromEntries(Object.entries(inputs()).map(([name, input]) => [name, input.value()]));
  const outcome = await runJob({ mode, sides, options: values(), fetch: fetchAgreed }, running.signal, showProgress);
  running = null;
  showProblem(outcome.error);
  if (outcome.result) keep(outcome, madeFrom);
  else if (results[mode]?.isRefusal) forgetResult();
  if (outcome.children) offerChildren(outcome.children);
  if (outcome.cancelled) fill(byId("problem"), el("p.notice.info", "Cancelled. Your input is as you left it."));
  setBusy(false);
}

function setBusy(busy) {
  const hadFocus = busy || [byId("cancel"), byId("outcome"), document.body].includes(document.activeElement);
  for (const radio of byId("modes").querySelectorAll("input")) radio.disabled = busy;
  byId("run").disabled = busy;
  showProgress({ stage: "Starting" });
  showResult();
  if (!hadFocus) return;
  byId("outcome").focus({ preventScroll: true });
  const { top } = byId("outcome").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("outcome").scrollIntoView();
}

function chooseMode(chosen) {
  mode = chosen;
  document.body.dataset.mode = mode;
  fill(first.label, MODES[mode].input);
  fill(byId("run"), MODES[mode].action);
  second.element.hidden = mode !== "diff";
  inspecting?.abort();
  byId("children").hidden = true;
  showFor(mode);
  showProblem(null);
  showResult();
  inspect();
}

/** Files may be dropped anywhere. A miss would otherwise open the file in place of the page. */
function dragged(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  const target = second.element.contains(event.target) ? second : first;
  for (const input of [first, second]) input.element.classList.toggle("dragging", event.type === "dragover" && input === target);
  if (event.type !== "drop") return;
  const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
  showProblem(hasFolder && "Open the folder and drop the files that are in it.");
  if (!hasFolder) target.add(event.dataTransfer.files);
}

const welcome = el("div.welcome");
fill(byId("result"), welcome);
fill(byId("inputs"), first.element, second.element);
fill(second.label, "After");
drawOptions(showResult);
chooseMode(document.querySelector("[name=mode]:checked").value);

byId("modes").addEventListener("change", (event) => chooseMode(event.target.value));
byId("job").addEventListener("submit", (event) => { event.preventDefault(); run(); });
byId("cancel").addEventListener("click", () => running?.abort());
for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, dragged);
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  if (event.key === "Escape") running?.abort();
});
addEventListener("pagehide", (event) => {
  if (!event.persisted) for (const { id } of Object.values(results)) discard(id);
});
