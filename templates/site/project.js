// The project's data, with the indexes that the views share, and the address of what is shown.

class Project {
  /** @param {Site} site */
  constructor(site) {
    this.site = site;
    this.nodes = site.nodes;
    this.places = new Map(site.nodes.map((node, i) => [node.id, i]));
    /** @type {number[][]} */
    this.children = site.nodes.map(() => []);
    site.nodes.forEach((node, i) => node.parents?.forEach((parent) => this.children[parent].push(i)));
    this.problems = site.problems ?? [];
    this.broken = new Set(this.problems.filter((problem) => !problem.warning).map((problem) => problem.node));
    /** What the last run's tests say against a node that was itself built. @type {Map<string, string>} */
    this.verdicts = new Map();
    for (const [tone, verdict] of [["warn", "test warned"], ["bad", "test failed"]]) {
      for (const test of site.nodes.filter((node) => isTest(node) && toneOf(node.last?.status) === tone)) {
        for (const node of this.parentsOf(test)) {
          if ((test.subject ?? node.id) === node.id && ["good", "none"].includes(toneOf(node.last?.status))) this.verdicts.set(node.id, verdict);
        }
      }
    }
    /** @type {Map<string, [string, string][]> | undefined} */
    this.readers = undefined;
  }

  /** @param {string} id @returns {Resource | undefined} */
  node(id) {
    return this.nodes[this.places.get(id) ?? -1];
  }

  /** @param {Resource} node */
  parentsOf(node) {
    return (node.parents ?? []).map((i) => this.nodes[i]);
  }

  /** @param {Resource} node */
  childrenOf(node) {
    return this.children[this.places.get(node.id) ?? -1].map((i) => this.nodes[i]);
  }

  /** @param {Resource} node */
  testsOf(node) {
    return this.childrenOf(node).filter(isTest);
  }

  /** The columns that a column is computed from. @param {[string, string]} column */
  origins([id, name]) {
    return this.node(id)?.columns?.find((column) => column.name === name)?.from ?? [];
  }

  /** The columns that are computed from a column. @param {[string, string]} column */
  uses(column) {
    if (!this.readers) {
      this.readers = new Map();
      for (const node of this.nodes) {
        for (const { name, from } of node.columns ?? []) {
          for (const origin of from ?? []) addTo(this.readers, columnKey(origin), [node.id, name]);
        }
      }
    }
    return this.readers.get(columnKey(column)) ?? [];
  }
}

/** @template K, V @param {Map<K, V[]>} groups @param {K} key @param {V} value */
function addTo(groups, key, value) {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/** All that can be reached from some items in at most so many steps, those items included.
 * @template T @param {Iterable<T>} from @param {(item: T) => Iterable<T>} next @param {number} depth */
function reach(from, next, depth = Infinity) {
  const seen = new Set(from);
  for (let layer = [...seen]; depth > 0 && layer.length > 0; depth--) {
    const further = [];
    for (const item of layer) {
      for (const other of next(item)) if (!seen.has(other) && seen.add(other)) further.push(other);
    }
    layer = further;
  }
  return seen;
}

/** @param {[string, string]} column */
function columnKey(column) {
  return JSON.stringify(column);
}

/** @param {Resource} node */
function isTest(node) {
  return node.kind === "test" || node.kind === "unit_test";
}

/** @param {Resource} node */
function formOf(node) {
  return node.form ?? node.kind.replace("_", " ");
}

/** @param {Resource} node */
function iconOf(node) {
  if (isTest(node)) return "test";
  if (["seed", "source", "snapshot"].includes(node.kind)) return node.kind;
  if (node.kind !== "model") return ["analysis", "operation"].includes(node.kind) ? "code" : "chart";
  const form = formOf(node).split(" ")[0];
  if (form === "script" || form === "Python") return "code";
  return ["view", "incremental", "ephemeral", "streaming"].includes(form) ? form : "table";
}

/** The class of a status, which is also its icon. @param {string | undefined} status */
function toneOf(status) {
  if (!status || status === "no-op") return "none";
  if (status === "success" || status === "pass") return "good";
  if (status === "interrupted" || status === "test warned") return "warn";
  return ["warn", "skipped", "running"].includes(status) ? status : "bad";
}

/** @param {Resource} node */
function statusOf(node) {
  if (state.progress?.live && Object.hasOwn(state.progress.statuses, node.id)) return state.progress.statuses[node.id];
  return state.project.broken.has(node.id) ? "does not compile" : state.project.verdicts.get(node.id) ?? node.last?.status;
}

/** A status as a small round sign. @param {string | undefined} status */
function mark(status) {
  const tone = toneOf(status), label = status ?? "not run";
  return html(`span.mark.${tone}`, { role: "img", "aria-label": label, title: label }, icon(tone));
}

/** @param {Resource} node @param {Child} aside @param {Partial<Route>} route */
function nodeLink(node, aside = undefined, route = {}) {
  const current = node.id === state.route.node;
  return html("a.item", { href: hrefTo({ node: node.id, column: "", ...route }), title: node.label, "data-key": node.id, "aria-current": current },
    html(`span.kind.${toneOf(statusOf(node))}`, {}, icon(iconOf(node))), html("bdi", {}, node.label), aside && html("small", {}, aside));
}

/** @returns {Route} */
function readRoute() {
  // Links into dbt's own site have the form #!/model/ID.
  const hash = location.hash.slice(1).replace(/^!\/\w+\/([^?#]*).*/, "node=$1");
  const given = new URLSearchParams(hash), get = (/** @type {string} */ key) => given.get(key) ?? "";
  return { view: get("view"), node: get("node"), tab: get("tab"), column: get("column"), select: get("select") };
}

/** The address of what is shown now, with some changes. @param {Partial<Route>} changes */
function hrefTo(changes) {
  return "#" + new URLSearchParams(Object.entries({ ...state.route, ...changes }).filter(([, value]) => value));
}

/** @param {Partial<Route>} changes */
function go(changes) {
  location.hash = hrefTo(changes);
}
