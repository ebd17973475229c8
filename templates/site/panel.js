// The details of one node.

function showPanel() {
  const { project, route } = state, node = project.node(route.node), panel = byId("panel");
  panel.hidden = !route.node;
  const closer = iconButton("bad", "Close", () => go({ node: "", column: "", tab: "" }));
  if (!node) return show(panel, html("div.heading", {}, html("h2", {}, "Not found"), closer), blank("This project has no such node", html("bdi", {}, route.node)));
  const checks = project.testsOf(node).length + (node.expectations?.length ?? 0);
  /** @type {[string, string, unknown, (node: Resource) => Child][]} */
  const all = [
    ["", "Overview", true, overviewTab],
    ["code", "Code", Object.hasOwn(project.site.files, node.file ?? "") || node.sql || node.withheld, codeTab],
    ["tests", "Tests", checks, testsTab],
    ["runs", "Runs", node.charts, ({ charts }) => html("div.charts", {}, charts?.map(chartCard))],
    ["rows", isTest(node) ? "Failing rows" : "Rows", node.previews, previewTab],
  ];
  const tabs = all.filter((tab) => tab[2]), current = tabs.find(([key]) => key === route.tab) ?? tabs[0];
  const place = `${node.id} ${current[0]}`, scrolled = panel.dataset.place === place ? panel.querySelector(".content")?.scrollTop : undefined;
  const content = html("div.content", {}, current[3](node));
  panel.dataset.place = place;
  show(panel,
    html("div.heading", {},
      html(`span.kind.large.${toneOf(statusOf(node))}`, {}, icon(iconOf(node))),
      html("div", {}, html("h2", {}, html("bdi", {}, node.label.split(/(?<=[_.])/).map((part) => [part, html("wbr")]))), html("p", {}, [formOf(node), node.relation].filter(Boolean).join(" · "))),
      iconButton("lineage", "Filter the graph to its lineage", () => go({ view: "", column: "", select: `+${selectorOf(node)}+` })),
      isSecureContext && iconButton("link", "Copy a link", copyLink),
      iconButton("widen", "Widen or narrow", () => document.body.classList.toggle("wide")),
      closer),
    html("nav.tabs", { "aria-label": "Parts" }, tabs.map(([key, title]) =>
      html("a", { href: hrefTo({ tab: key }), "aria-current": key === current[0], "data-key": `tab ${key}` }, title, key === "tests" && html("small", {}, String(checks))))),
    content);
  if (scrolled !== undefined) content.scrollTop = scrolled;
  else content.querySelector(".faulty, .start, .column.open")?.scrollIntoView({ block: "nearest" });
}

/** @param {MouseEvent} event */
async function copyLink(event) {
  const button = /** @type {HTMLElement} */ (event.currentTarget);
  await navigator.clipboard.writeText(location.href);
  show(button, icon("good"));
}

/** @param {Resource} node */
function outcomeLine(node) {
  const { last } = node, status = statusOf(node);
  if (!last || status !== last.status) return status && html(`div.outcome.${toneOf(status)}`, {}, mark(status), html("strong", {}, status));
  const figures = [
    last.ms !== undefined && !last.unchanged && formatDuration(last.ms), last.rows !== undefined && count(last.rows, "row"),
    last.failures && count(last.failures, "failing row"), last.unchanged && "unchanged", last.earlier && "in an earlier run"];
  return html(`div.outcome.${toneOf(status)}`, {}, mark(status), html("strong", {}, last.status),
    html("span", {}, figures.filter(Boolean).join(" · ")), last.summary && html("p", {}, last.summary));
}

/** @param {Resource} node */
function overviewTab(node) {
  const { project } = state, problems = project.problems.filter((problem) => problem.node === node.id);
  /** @param {string} title @param {Resource[]} nodes */
  const relatives = (title, nodes) => nodes.length > 0 && section(title, formatNumber(nodes.length), paged(nodes, (other) => nodeLink(other, formOf(other)), 12));
  const tags = node.tags?.map((tag) => html("a.chip", { href: hrefTo({ view: "", column: "", select: `tag:${tag.replace(/[\s,]/g, "?")}` }) }, tag));
  return [
    !project.broken.has(node.id) && outcomeLine(node),
    problems.map(problemCard),
    node.description && markup("div.prose", node.description),
    html("dl", {}, [["File", node.file], ["Tags", tags], ...node.properties ?? []].map(([key, value]) => value && [html("dt", {}, key), html("dd", {}, value)])),
    (node.columns || node.untraced) && section("Columns", node.columns && formatNumber(node.columns.length),
      node.untraced && html("p.aside", {}, `Lineage is not known: ${node.untraced}`),
      paged(node.columns ?? [], (column) => columnRow(node, column), 500)),
    relatives("Reads", project.parentsOf(node)),
    relatives("Read by", project.childrenOf(node).filter((child) => !isTest(child))),
  ];
}

/** @param {Resource} node @param {Column} column */
function columnRow(node, column) {
  const { project, route } = state, open = route.column === column.name;
  const tests = project.testsOf(node).filter((test) => test.subject === node.id && test.column?.toLowerCase() === column.name.toLowerCase());
  /** @param {string} title @param {[string, string][]} columns @param {string} none */
  const links = (title, columns, none) => [html("dt", {}, title), html("dd", {}, columns.length === 0 && none, paged(columns, ([id, name]) =>
    html("a", { href: project.node(id) && hrefTo({ node: id, column: name }) }, html("bdi", {}, project.node(id)?.label ?? id), ".", html("bdi", {}, name)), 12))];
  return html(open ? "div.column.open" : "div.column", {},
    html("a", { href: hrefTo({ view: "", column: open ? "" : column.name }), "aria-expanded": String(open), "data-key": `column ${column.name}`, title: "Show this column's lineage" },
      html("bdi", {}, column.name),
      tests.map((test) => html(`span.chip.${toneOf(statusOf(test))}`, {}, test.facts?.test_name ?? "test")),
      html("code", {}, column.absent ? "only declared" : column.type?.toLowerCase())),
    column.description && markup("div.prose", column.description),
    open && html("dl.lineage", {},
      links("From", column.from ?? [], column.unknown || node.untraced ? "Not known" : "No other column"),
      column.unknown && column.from && [html("dt"), html("dd", {}, "and others that cannot be resolved")],
      links("Feeds", project.uses([node.id, column.name]), "No other column")));
}

/** @param {Resource} node */
function codeTab(node) {
  const { files } = state.project.site, path = node.file ?? "";
  const problems = state.project.problems.filter((problem) => problem.path === path);
  return [
    Object.hasOwn(files, path) && section("Source", path, codeBlock(files[path], { path, problems, start: (node.line ?? 0) > 1 ? node.line : 0 })),
    node.sql && section("Compiled", "", codeBlock(node.sql.replace(/^\s*\n/, ""))),
    node.withheld && section("Compiled", "", html("p.aside", {}, "Its template reads rows from the database, and this page holds none. ",
      html("code", {}, "xform compile"), " and ", html("code", {}, "xform docs serve"), " show its SQL.")),
  ];
}

/** @param {Resource} node */
function testsTab(node) {
  const order = ["bad", "warn", "running", "skipped", "good", "none"], rank = (/** @type {Resource} */ test) => order.indexOf(toneOf(statusOf(test)));
  const tests = state.project.testsOf(node).sort((a, b) => rank(a) - rank(b));
  return [
    node.expectations && section("Expectations", formatNumber(node.expectations.length), node.expectations.map(expectationRow)),
    tests.length > 0 && section("Tests", formatNumber(tests.length), paged(tests, (test) => {
      const generic = test.facts?.test_type === "generic" && test.column;
      return html("a.check", { href: hrefTo({ node: test.id, column: "", tab: test.previews && rank(test) < 2 ? "rows" : "" }), title: test.label },
        mark(statusOf(test)), html("bdi", {}, generic ? test.facts?.test_name : test.label), generic && html("code", {}, test.column),
        html("small", {}, test.last?.failures ? count(test.last.failures, "failing row") : statusOf(test) ?? "not in the last run"));
    })),
  ];
}

/** @param {Expectation} expectation */
function expectationRow({ name, condition, action, passed, failed = 0 }) {
  const total = (passed ?? 0) + failed, status = passed === undefined ? undefined : failed === 0 ? "pass" : action === "fail" ? "fail" : "warn";
  const share = html(`i.${toneOf(status)}`);
  share.style.width = `max(3px, ${100 * failed / total}%)`;
  return html("div.expectation", {},
    html("div.check", {}, mark(status), html("bdi", {}, name), html("span.chip", {}, action === "fail" ? "stops the run" : action + "s"),
      html("small", {}, passed === undefined ? "not run" : `${formatNumber(failed)} of ${count(total, "row")} failed`)),
    html("code", {}, condition), total > 0 && html("div.meter", {}, failed > 0 && share));
}
