// Source code with colours, line numbers, and problems at their lines.

const KEYWORDS = new Set(`all and as asc between by case cast constraint create cross desc distinct else end except exists expect false filter flow
  from full group having if in inner insert intersect interval into is join left like limit materialized merge not null on or order outer over
  partition qualify refresh right select stream streaming table then true union update using values view when where window with
  config const def for import return`.split(/\s+/));

const SQL_TOKENS = /(--.*|\/\*[^]*?(?:\*\/|$(?![^]))|\{#[^]*?(?:#\}|$(?![^])))|(\{\{[^]*?(?:\}\}|$(?![^]))|\{%[^]*?(?:%\}|$(?![^]))|\$\{.*?\})|('[^']*')|"[^"\n]*"|(\b\d[\d.]*\b)|([\p{L}_][\p{L}\d_]*)/gu;
const SCRIPT_TOKENS = /(#.*|\/\/.*)|(@[\w.]+)|("""[^]*?"""|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])*')|(\b\d[\d.]*\b)|([\p{L}_][\p{L}\d_]*)/gu;

/** @param {string} text @param {string} path @returns {Child[][]} the pieces of each line */
function colour(text, path) {
  /** @type {Child[][]} */
  const lines = [[]];
  const add = (/** @type {string} */ piece, kind = "") => piece.split("\n").forEach((part, i) => {
    if (i > 0) lines.push([]);
    lines[lines.length - 1].push(kind && part ? html(`span.${kind}`, {}, part) : part);
  });
  let done = 0;
  for (const match of text.matchAll(/\.(py|js)$/.test(path) ? SCRIPT_TOKENS : SQL_TOKENS)) {
    const [token, comment, template, string, number, word] = match;
    const kind = comment ? "comment" : template ? "template" : string || number ? "literal" : KEYWORDS.has(word?.toLowerCase()) ? "keyword" : "";
    if (!kind) continue;
    add(text.slice(done, match.index));
    add(token, kind);
    done = match.index + token.length;
  }
  add(text.slice(done));
  return lines;
}

/** @param {string} text @param {{path?: string, first?: number, problems?: Problem[], start?: number, bare?: boolean}} options */
function codeBlock(text, { path = "", first = 1, problems = [], start = 0, bare = false } = {}) {
  const lines = colour(text.trimEnd(), path).map((pieces, i) => ({ pieces, number: first + i }));
  return html("div.code", { tabindex: 0, role: "group", "aria-label": path || "SQL" }, html("div", {}, paged(lines, ({ pieces, number }) => {
    const here = problems.filter((problem) => problem.line === number), tone = here.every((problem) => problem.warning) ? "warn" : "bad";
    return [
      html("div", { class: `line ${here.length > 0 ? "faulty " + tone : number === start ? "start" : ""}`, "data-line": number }, pieces, "\n"),
      !bare && here.map((problem) => html(`div.remark.${tone}`, {}, problem.text, problem.hint && html("p", {}, problem.hint))),
    ];
  }, 3000)));
}

/** @param {Problem} problem */
function problemCard(problem) {
  const place = [problem.path, problem.line, problem.column].filter(Boolean).join(":");
  const node = state.project.node(problem.node ?? "");
  return html(`article.problem.${problem.warning ? "warn" : "bad"}`, {},
    html("h4", {}, mark(problem.warning ? "warn" : "error"), html("span", {}, problem.text)),
    place && (node ? html("a.place", { href: hrefTo({ node: node.id, tab: "code", column: "" }) }, place) : html("span.place", {}, place)),
    problem.excerpt && codeBlock(problem.excerpt, { path: problem.path, first: problem.first, problems: [problem], bare: true }),
    [...problem.notes ?? [], problem.hint].map((note) => note && html("p", {}, note)));
}

function problemsView() {
  const { problems } = state.project;
  return [html("h2", {}, "Problems"), problems.length === 0 ? blank("No problems", "Every node compiles.") : paged(problems, problemCard, 50)];
}
