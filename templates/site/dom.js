// Making elements. Users' text only ever becomes text nodes and attribute values.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes a function among them listens for the event of its name
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== undefined && value !== false) element.setAttribute(key, String(value));
  }
  for (const child of children) {
    if (Array.isArray(child)) fill(element, {}, child);
    else if (child) element.append(child);
  }
  return element;
}

/** @param {string} spec a tag and its classes, as in "div.row.wide" @param {Attributes} attributes @param {Child[]} children */
function html(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || undefined, ...attributes }, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Replaces an element's children, and keeps the keyboard on the control that had it.
 * @param {Element} element @param {Child[]} children */
function show(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren();
  fill(element, {}, children);
  const again = focused && element.querySelector(`[data-key="${CSS.escape(focused)}"]`);
  if (again instanceof HTMLElement || again instanceof SVGElement) again.focus({ preventScroll: true });
}

const markupPolicy = typeof trustedTypes === "undefined" ? undefined : trustedTypes.createPolicy("xform", { createHTML: (text) => text });

/** The only way in for markup: rendered Markdown and charts, which xform has made safe.
 * @param {string} spec @param {string} text */
function markup(spec, text) {
  const element = html(spec);
  element.innerHTML = markupPolicy?.createHTML(text) ?? text;
  return element;
}

/** Outlines on a grid of 16. @type {Record<string, string>} */
const ICONS = {
  table: "M2.5 3.5h11v9h-11zM2.5 6.5h11M6.5 6.5v6",
  view: "M1.5 8s2.5-4.2 6.5-4.2S14.5 8 14.5 8s-2.5 4.2-6.5 4.2S1.5 8 1.5 8zM8 6.4a1.6 1.6 0 100 3.2 1.6 1.6 0 000-3.2",
  incremental: "M8 2.5l6 3-6 3-6-3zM2 8.2l6 3 6-3M2 10.8l6 3 6-3",
  ephemeral: "M2.5 5.5v-2h2M7 3.5h2M11.5 3.5h2v2M13.5 10.5v2h-2M9 12.5H7M4.5 12.5h-2v-2",
  streaming: "M2 4.5c2-2 4 2 6 0s4 2 6 0M2 8c2-2 4 2 6 0s4 2 6 0M2 11.5c2-2 4 2 6 0s4 2 6 0",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  seed: "M4 2h5l3 3v9H4zM9 2v3h3M6 8.5h4M6 11h4",
  source: "M3 4c0-2.4 10-2.4 10 0S3 6.4 3 4v8c0 2.4 10 2.4 10 0V4M3 8c0 2.4 10 2.4 10 0",
  snapshot: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11M8 5v3l2 1.5",
  test: "M8 2l5 2v4c0 3-2.5 5-5 6-2.5-1-5-3-5-6V4zM6 8l1.5 1.5L10 6.5",
  chart: "M2.5 13.5h11M4.5 11V8M8 11V3.5M11.5 11V6",
  column: "M5.5 2.5h5v11h-5zM5.5 6h5",
  good: "M3.5 8.5l3 3 6-7",
  bad: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  warn: "M8 3.5v5.5M8 12v.5",
  skipped: "M4.5 8h7",
  running: "M8 3a5 5 0 015 5",
  none: "M8 8v.01",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9M10.5 10.5l3 3",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  plus: "M8 3.5v9M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  widen: "M9.5 2.5h4v4M13.5 2.5L9.5 6.5M6.5 13.5h-4v-4M2.5 13.5l4-4",
  link: "M6.5 9.5l3-3M7 4.5l1-1a3.1 3.1 0 014.5 4.5l-1 1M9 11.5l-1 1A3.1 3.1 0 013.5 8l1-1",
  lineage: "M2 8h4c3 0 2-4 5-4h3M6 8c3 0 2 4 5 4h3",
  theme: "M13.5 9.5A5.7 5.7 0 116.5 2.5a4.6 4.6 0 007 7z",
};

/** @param {string} name */
function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
}

/** @param {string} name an icon @param {string} label @param {(event: MouseEvent) => void} click */
function iconButton(name, label, click) {
  return html("button.quiet", { "aria-label": label, title: label, "data-key": label, click }, icon(name));
}

/** @param {string} title @param {Child[]} children */
function blank(title, ...children) {
  return html("div.blank", {}, html("strong", {}, title), html("p", {}, children));
}

/** @param {string} title @param {Child} aside @param {Child[]} children */
function section(title, aside, ...children) {
  return html("section.part", {}, html("h3", {}, title, aside && html("span", {}, aside)), children);
}

/** A list that grows on request, so that thousands of items cost nothing at first.
 * @template T @param {T[]} items @param {(item: T) => Child} render @param {number} step @returns {Child} */
function paged(items, render, step = 200) {
  const rest = items.slice(step);
  const more = html("button.more", {
    click() {
      const before = more.previousElementSibling;
      more.replaceWith(...fill(html("div"), {}, [paged(rest, render, step * 2)]).childNodes);
      if (before?.nextElementSibling instanceof HTMLElement) before.nextElementSibling.focus();
    },
  }, `Show ${formatNumber(rest.length)} more`);
  return [items.slice(0, step).map(render), rest.length > 0 && more];
}

const numberFormat = new Intl.NumberFormat("en");

/** @param {number} n */
function formatNumber(n) {
  return numberFormat.format(n);
}

/** @param {number} n @param {string} noun */
function count(n, noun) {
  return `${formatNumber(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} ms */
function formatDuration(ms) {
  if (ms < 999.5) return `${ms < 10 ? +ms.toFixed(1) : Math.round(ms)} ms`;
  if (ms < 59950) return `${+(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000), minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const timeFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** @param {number} ms since 1970 */
function formatTime(ms) {
  return timeFormat.format(ms);
}
