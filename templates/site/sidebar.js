// The list of nodes: folders, or what a search finds.

/** @typedef {{folders: Map<string, Folder>, nodes: Resource[], size: number}} Folder */

function showList() {
  const query = /** @type {HTMLInputElement} */ (byId("search")).value.trim();
  if (!query) return show(byId("list"), folderItems(folderTree(), ""));
  const found = search(query);
  show(byId("list"), found.length === 0 && blank("Nothing found", "Search covers names, columns, tags, paths and descriptions."),
    paged(found, ({ node, why, column }) => nodeLink(node, why, column ? { column, tab: "" } : {}), 60));
}

/** Letter case and full or half width make no difference. @param {string} text */
function folded(text) {
  return text.normalize("NFKC").toLowerCase();
}

/** @type {WeakMap<Resource, {name: string, columns: string[], tags: string, all: string}>} */
const searchTexts = new WeakMap();

/** @param {Resource} node */
function searchText(node) {
  let text = searchTexts.get(node);
  if (!text) {
    const columns = node.columns ?? [], prose = [node, ...columns].map((described) => described.description ?? "").join(" ");
    const plain = prose.replace(/<[^>]*>/g, "").replace(/&(lt|gt|quot|amp);/g, (_, name) => ({ lt: "<", gt: ">", quot: '"' })[String(name)] ?? "&");
    text = { name: folded(node.label), columns: columns.map(({ name }) => folded(name)), tags: folded(node.tags?.join(" ") ?? ""), all: "" };
    text.all = [text.name, text.tags, ...text.columns, folded(`${node.path} ${plain}`)].join(" ");
    searchTexts.set(node, text);
  }
  return text;
}

/** The nodes that hold every word, best first. @param {string} query */
function search(query) {
  const whole = folded(query), words = whole.split(/\s+/), holds = (/** @type {string} */ text) => words.every((word) => text.includes(word));
  return state.project.nodes.filter((node) => holds(searchText(node).all)).map((node) => {
    const text = searchText(node), named = holds(text.name);
    const column = named ? undefined : node.columns?.[text.columns.includes(whole) ? text.columns.indexOf(whole) : text.columns.findIndex(holds)]?.name;
    const rank = [text.name === whole, text.name.startsWith(whole), named, Boolean(column), true].indexOf(true) + (isTest(node) ? 5 : 0);
    return { node, column, rank, why: column ?? (named ? "" : holds(text.tags) ? "tag" : holds(folded(node.path ?? "")) ? "path" : "description") };
  }).sort((a, b) => a.rank - b.rank || a.node.label.length - b.node.label.length);
}

/** @param {Resource} node */
function foldersOf(node) {
  const own = node.kind === "source" ? ["sources", node.source ?? ""] : node.path?.split("/").slice(0, -1) ?? [];
  return [...(node.package === state.project.site.project ? [] : ["packages", node.package]), ...own].filter((name) => name && name !== ".");
}

function folderTree() {
  /** @returns {Folder} */
  const empty = () => ({ folders: new Map(), nodes: [], size: 0 }), root = empty();
  for (const node of state.project.nodes) {
    if (isTest(node) && (node.subject || node.facts?.test_type !== "singular")) continue;
    let folder = root;
    for (const name of foldersOf(node)) {
      folder = folder.folders.get(name) ?? /** @type {Folder} */ (folder.folders.set(name, empty()).get(name));
      folder.size++;
    }
    folder.nodes.push(node);
  }
  return root;
}

const naturalOrder = new Intl.Collator(undefined, { numeric: true }).compare;

/** A folder's items are made when it opens. @param {Folder} folder @param {string} path @returns {Child} */
function folderItems(folder, path) {
  const current = state.project.node(state.route.node), currentPath = current ? `/${foldersOf(current).join("/")}/` : "";
  const subfolders = [...folder.folders].sort(([a], [b]) => naturalOrder(a, b)).map(([name, inner]) => {
    const innerPath = `${path}/${name}`, items = html("div");
    const open = currentPath.startsWith(innerPath + "/") || (state.unfolded.get(innerPath) ?? (path === "" || folder.size <= 60));
    const click = () => {
      state.unfolded.set(innerPath, !details.hasAttribute("open"));
      show(items, folderItems(inner, innerPath));
    };
    const details = html("details", { open }, html("summary", { click, "data-key": innerPath }, html("bdi", {}, name), html("small", {}, formatNumber(inner.size))), items);
    if (open) show(items, folderItems(inner, innerPath));
    return details;
  });
  return [subfolders, paged(folder.nodes.toSorted((a, b) => naturalOrder(a.label, b.label)), (node) => nodeLink(node))];
}

/** Up and down move through the search box and the list. @param {KeyboardEvent} event */
function stepThroughList(event) {
  if (event.isComposing) return;
  const stops = [byId("search"), ...byId("list").querySelectorAll("a, summary, button")].filter((stop) => stop.checkVisibility());
  const at = stops.indexOf(/** @type {Element} */ (event.target)), step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = step ? stops[at + step] : event.key === "Enter" && at === 0 ? stops[1] : undefined;
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
  if (!step) next.click();
}
