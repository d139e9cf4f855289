// What each mode is called, what it promises, and how it shows its result.
import { counted, el, number } from "./dom.js";
import { download, findings, growing, heading, notices, totals } from "./parts.js";
import { address } from "./server.js";
import { writtenTitle, writtenView } from "./written.js";

function checkView(id) {
  const report = address(id, "report.html");
  const frame = el("iframe", { src: report, title: "Check report" });
  frame.addEventListener("load", () => {
    const { body } = frame.contentDocument;
    new frame.contentWindow.ResizeObserver(() => { frame.height = body.offsetHeight + 1; }).observe(body);
  });
  return el("div.checked", download(report, "Download report", { primary: true }), frame);
}

function diffTitle({ counts: { added, removed, changed } }) {
  return added + removed + changed ? counted(added + removed + changed, "difference") : "No differences";
}

function diffView(id, result) {
  const { counts, shown } = result;
  const kinds = [["Added", "added", "good"], ["Removed", "removed", "error"], ["Changed", "changed", "warning"]];
  const present = kinds.filter(([, change]) => counts[change]);
  const card = ([title, change]) => {
    const list = el("ul.addresses");
    const footer = growing(list, shown[change], (loc) => el("li", el("code.wrap", loc)), 8, counts[change]);
    return el("section.card", { id: change }, heading(`${number(counts[change])} ${title.toLowerCase()}`), list, footer);
  };
  return [
    heading(diffTitle(result), present.length > 0 && download(address(id, "changes.csv"), "Download CSV", { primary: true })),
    totals([...kinds.map(([title, change, tone]) => [title, counts[change], tone]), ["Unchanged", counts.unchanged]]),
    notices([...(result.complete ? [] : ["An input could not be read to its end, so this is incomplete."]), ...result.notes]),
    present.map(card),
    findings("Worth a look", result.findings, result.rules),
  ];
}

export const MODES = {
  split: {
    action: "Split", input: "URLs or sitemaps", title: writtenTitle, view: writtenView,
    promise: "Turn any list of URLs into sitemaps",
    detail: "You get files within the search engines' limits, an index that ties them together, and a reason for every row left out.",
  },
  merge: {
    action: "Merge", input: "URLs or sitemaps", title: writtenTitle, view: writtenView,
    promise: "Make one sitemap out of many",
    detail: "Add sitemaps, lists and spreadsheets in any mix. Each page is kept once, and you see where the inputs overlap.",
  },
  check: {
    action: "Check", input: "Sitemap or site", view: checkView,
    title: ({ errors, warnings }) => `${counted(errors, "error")}, ${counted(warnings, "warning")}`,
    promise: "Find errors before search engines do",
    detail: "Each finding comes with its file, its line and a fix, in a report that you can pass on.",
  },
  diff: {
    action: "Compare", input: "Before", title: diffTitle, view: diffView,
    promise: "See what changed between two versions",
    detail: "Compare two sitemaps, lists or live sites for added, removed and changed URLs.",
  },
};
