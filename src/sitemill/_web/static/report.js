const search = document.getElementById("search");

function filterFindings() {
  const severity = document.querySelector("[name=severity]:checked").value;
  const words = search.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const finding of document.querySelectorAll(".finding")) {
    const text = finding.textContent.toLowerCase();
    finding.hidden = (severity && finding.dataset.severity !== severity) || !words.every((word) => text.includes(word));
    shown += !finding.hidden;
  }
  document.getElementById("no-match").textContent = shown ? "" : "No finding matches.";
}

document.addEventListener("input", filterFindings);
document.documentElement.classList.toggle("framed", window !== window.parent);
