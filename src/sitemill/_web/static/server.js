// Calls to the local server.
import { byteSize } from "./dom.js";

const GONE = "sitemill does not answer. Start it again with sitemill ui. If it is running, a file may have changed " +
  "since you added it: add it again.";

async function get(path) {
  const response = await fetch(path).catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const limits = await (await get("limits.json")).json();
export const names = async (options) => (await get(`names?${new URLSearchParams(options)}`)).json();
export const address = (id, ...path) => ["results", id, ...path.map(encodeURIComponent)].join("/");
export const text = async (id, extent, name) => (await get(address(id, extent, name))).text();
export const discard = (id) => fetch(address(id), { method: "DELETE", keepalive: true }).catch(() => {});

/** Resolves with the job's last event: `result`, `children`, `error` or `cancelled`. */
export function runJob({ sides, ...order }, signal, onProgress = () => {}) {
  const files = Object.values(sides).flatMap((side) => side.files);
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size > limits.upload) {
    const error = `The input is ${byteSize(size)}, and the page takes ${byteSize(limits.upload)} at a time. ` +
      "Compress it with gzip, or use the command line, which has no limit.";
    return Promise.resolve({ error });
  }
  for (const [side, { addresses, files }] of Object.entries(sides)) {
    order[side] = { addresses, files: files.map(({ name, size }) => ({ name: name.toWellFormed(), size })) };
  }
  return new Promise((resolve) => {
    const request = new XMLHttpRequest(); // Unlike fetch, it reports an upload's progress.
    request.upload.onprogress = ({ loaded, total }) => onProgress({ stage: "Loading", done: loaded, total });
    request.onprogress = () => {
      const line = request.responseText.split("\n").at(-2);
      if (line?.startsWith('{"progress"')) onProgress(JSON.parse(line).progress);
    };
    request.onload = () => {
      const line = request.responseText.trimEnd().split("\n").at(-1);
      const isOutcome = line.startsWith("{") && !line.startsWith('{"progress"');
      resolve(isOutcome ? JSON.parse(line) : { error: GONE });
    };
    request.onerror = () => resolve({ error: GONE });
    request.onabort = () => resolve({ cancelled: true });
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", "jobs");
    request.send(new Blob([JSON.stringify(order), "\n", ...files]));
  });
}
