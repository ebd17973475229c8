// Which cards the graph shows: the project, a selection, a node's neighbours or a column's lineage.

/** In a larger graph, opening a node shows just its neighbours. */
const NEIGHBOURS_ABOVE = 80;

function showGraph() {
  const { project, route, canvas } = state, node = project.node(route.node);
  const column = node?.columns?.find(({ name }) => name === route.column);
  let places, caption;
  try {
    places = select(project, route.select);
  } catch (error) {
    if (!(error instanceof SelectorError)) throw error;
    byId("selector").setAttribute("aria-invalid", "true");
    return show(byId("selection"), html("span.complaint", {}, error.message));
  }
  byId("selector").removeAttribute("aria-invalid");
  const selected = places.map((i) => project.nodes[i]), tests = selected.filter(isTest);
  let nodes = tests.length === selected.length ? tests : selected.filter((other) => !isTest(other) && other.kind !== "operation");
  let shown = `select ${route.select}`;
  if (node && column) {
    shown = columnKey([node.id, column.name]);
    caption = ["Lineage of ", html("bdi", {}, `${node.label}.${column.name}`), html("a", { href: hrefTo({ column: "" }) }, "Back to nodes")];
  } else if (node && (nodes.length > NEIGHBOURS_ABOVE || !selected.includes(node))) {
    shown = `around ${node.id}`;
    nodes = neighbours(node);
    caption = ["Around ", html("bdi", {}, node.label), html("a", { href: hrefTo({ node: "" }) }, route.select ? "Back to the filter" : "Show all")];
  } else if (selected.length === 0) {
    caption = route.select ? "Nothing matches" : "The project has no nodes yet";
  } else {
    caption = [nodes !== tests && count(nodes.length, "node"), tests.length > 0 && count(tests.length, "test")].filter(Boolean).join(" · ");
  }
  if (shown !== state.drawn.what || project !== state.drawn.project) {
    canvas.draw(node && column ? columnCards([node.id, column.name]) : nodeCards(nodes), shown !== state.drawn.what);
    state.drawn = { what: shown, project };
  }
  show(byId("selection"), caption, canvas.layout.blocks && !node && " · point at a node for its edges");
  if (!column) for (const card of canvas.cards) card.href = hrefTo({ node: card.key, column: "" });
  canvas.choose(node && column ? shown : node && isTest(node) && !nodes.includes(node) ? node.subject ?? project.parentsOf(node)[0]?.id : route.node);
  showLegend();
}

/** As many steps up and down from a node as make a graph that can be read. @param {Resource} node */
function neighbours(node) {
  const { project } = state;
  const within = (/** @type {number} */ depth) => new Set([
    ...reach([node], (other) => project.parentsOf(other), depth),
    ...reach([node], (other) => project.childrenOf(other).filter((child) => !isTest(child)), depth)]);
  const near = [4, 3, 2].map(within).find((nodes) => nodes.size <= 24) ?? within(1);
  return project.nodes.filter((other) => near.has(other));
}

/** @param {Resource[]} nodes @returns {Card[]} */
function nodeCards(nodes) {
  const places = new Map(nodes.map((node, i) => [node, i]));
  return nodes.map((node) => ({
    key: node.id, title: node.label, icon: iconOf(node), href: "#", node,
    note: [formOf(node), node.last?.rows !== undefined && count(node.last.rows, "row")].filter(Boolean).join(" · "),
    parents: state.project.parentsOf(node).flatMap((parent) => places.get(parent) ?? []),
  }));
}

/** @param {[string, string]} start @returns {Card[]} */
function columnCards(start) {
  const { project } = state, from = [columnKey(start)];
  const keys = new Set([
    ...reach(from, (key) => project.origins(JSON.parse(key)).map(columnKey)),
    ...reach(from, (key) => project.uses(JSON.parse(key)).map(columnKey))]);
  const rank = (/** @type {[string, string]} */ [id]) => project.places.get(id) ?? -1;
  const columns = [...keys].map((key) => /** @type {[string, string]} */ (JSON.parse(key))).sort((a, b) => rank(a) - rank(b));
  const places = new Map(columns.map((column, i) => [columnKey(column), i]));
  return columns.map(([id, name], i) => ({
    key: columnKey([id, name]), title: name, note: project.node(id)?.label ?? id, icon: "column",
    href: hrefTo(project.node(id) ? { node: id, column: name, tab: "" } : {}),
    parents: project.origins([id, name]).flatMap((origin) => places.get(columnKey(origin)) ?? []).filter((place) => place < i),
  }));
}

function showLegend() {
  /** @type {Record<string, string>} */
  const words = { good: "built", running: "running", warn: "warned", bad: "failed", skipped: "skipped", none: "not run" };
  const toneOfNode = (/** @type {Resource} */ node) => toneOf(statusOf(node)), tones = Object.keys(words);
  const nodes = state.canvas.cards.flatMap((card) => card.node ?? []).sort((a, b) => tones.indexOf(toneOfNode(a)) - tones.indexOf(toneOfNode(b)));
  const groups = Map.groupBy(nodes, (node) => {
    const neverRuns = node.form === "ephemeral" || !["model", "seed", "snapshot"].includes(node.kind) && !isTest(node);
    return neverRuns && toneOfNode(node) === "none" ? formOf(node) : isTest(node) && toneOfNode(node) === "good" ? "passed" : words[toneOfNode(node)];
  });
  show(byId("legend"), [...groups].map(([word, group]) => html("span", {}, html(`i.dot.${toneOfNode(group[0])}`), `${formatNumber(group.length)} ${word}`)));
}
