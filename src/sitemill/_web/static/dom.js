// Every element is made here. Strings become text nodes, so no input is ever parsed as HTML.
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...content);
}

export function fill(element, ...content) {
  element.replaceChildren(...content.flat(Infinity).filter(Boolean));
  return element;
}

export const byId = (id) => document.getElementById(id);
export const announce = (text) => fill(byId("status"), text);
export const number = (value) => value.toLocaleString("en-US");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function byteSize(size) {
  const [unit, scale] = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]].find(([, scale]) => size >= scale) ?? [];
  return unit ? `${(size / scale).toFixed(1).replace(/\.0$/, "")} ${unit}` : `${size} B`;
}

export function debounced(milliseconds, action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
