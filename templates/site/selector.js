// The selection language of `xform ls`, as compiler/selector defines it. A test compares the two.

class SelectorError extends Error {}

/** @typedef {(node: Resource) => boolean} Predicate */

/** The places of the nodes that a selector means. It may hold `--exclude`.
 * @param {Project} project @param {string} text */
function select(project, text) {
  /** @type {Set<number>[]} */
  const [included, excluded] = [new Set(), new Set()];
  let into = included, selects = false;
  for (const word of text.replace(/(^|\s)(--\w+)=/g, "$1$2 ").split(/\s+/).map((word) => word.replace(/^["']|["']$/g, "")).filter(Boolean)) {
    if (word === "--exclude") into = excluded;
    else if (word === "--select" || word === "-s") into = included;
    else if (word.startsWith("--")) throw new SelectorError(`${word} is not known here; --exclude is`);
    else {
      selects ||= into === included;
      const [first, ...others] = word.split(",").map((part) => criterion(project, part));
      for (const i of first) if (others.every((other) => other.has(i))) into.add(i);
    }
  }
  return project.nodes.map((_, i) => i).filter((i) => (!selects || included.has(i)) && !excluded.has(i));
}

/** Evaluates [@][[n]+][method:]value[+[n]]. @param {Project} project @param {string} text */
function criterion(project, text) {
  const [, at, up, method, value, down] = /^(@)?(?:(\d*)\+)?(?:([\w.]{2,}):)?(.*?)(?:\+(\d*))?$/s.exec(text) ?? [];
  if (!value) throw new SelectorError(text ? `'${text}' names nothing` : "a comma needs a selector on each side");
  if (at && down !== undefined) throw new SelectorError(`'${text}' has both @ before it and + after it`);
  const matches = predicate(project, method ?? defaultMethod(value), value);
  const matched = project.nodes.flatMap((node, i) => (matches(node) ? [i] : []));
  const parents = (/** @type {number} */ i) => project.nodes[i].parents ?? [], children = (/** @type {number} */ i) => project.children[i];
  const depth = (/** @type {string | undefined} */ digits) => (digits === "" ? Infinity : Number(digits ?? 0));
  const found = at
    ? reach(reach(matched, children), parents)
    : new Set([...reach(matched, parents, depth(up)), ...reach(matched, children, depth(down))]);
  return reach(found, (i) => children(i).filter((child) => isTest(project.nodes[child])), 1);
}

/** @param {string} value */
function defaultMethod(value) {
  if (/[/\\]/.test(value)) return "path";
  return /\.(sqlx?|py|csv)$/i.test(value) ? "file" : "fqn";
}

/** @param {Project} project @param {string} method @param {string} value @returns {Predicate} */
function predicate(project, method, value) {
  const matches = glob(value), fact = (/** @type {Resource} */ node) => node.facts?.[method] ?? "";
  switch (method) {
    case "fqn":
      return matchFQN(value);
    case "path":
      return matchPath(project, value);
    case "file":
      return (node) => {
        const name = node.path?.split("/").at(-1) ?? ".";
        return matches(name) || matches(name.replace(/\.[^.]*$/, ""));
      };
    case "tag":
      return (node) => node.tags?.some(matches) ?? false;
    case "package":
      return (node) => (value === "this" ? node.package === project.site.project : matches(node.package));
    case "resource_type":
      return (node) => node.kind === value;
    case "result":
      return (node) => node.last?.status === value && !node.last.earlier;
    case "group": case "test_name":
      return (node) => fact(node) !== "" && matches(fact(node));
    case "test_type":
      return (node) => (value === "data" ? node.kind === "test" : fact(node) === (value === "schema" ? "generic" : value));
    case "access": case "version": case "config.materialized": case "config.incremental_strategy":
      return (node) => fact(node) === value;
    case "config.severity":
      return (node) => fact(node).toLowerCase() === value.toLowerCase();
    case "source": case "exposure": case "metric": case "semantic_model": case "saved_query": case "unit_test":
      return matchQualified(method, value);
  }
  const elsewhere = /^(state|source_status|config)\b/.test(method);
  throw new SelectorError(elsewhere ? `${method}: works only on the command line` : `unknown selector method '${method}'`);
}

/** Python's fnmatch; for paths, * stops at a slash and ** does not.
 * @param {string} pattern @returns {(text: string) => boolean} */
function glob(pattern, forPaths = false) {
  if (!hasWildcard(pattern)) return (text) => text === pattern;
  const any = forPaths ? "[^/]" : ".";
  const source = pattern.replace(/\/\*\*$|\*\*\/|\*+|\?|\[!?.[^\]]*\]|[$()+.[\\\]^{|}]/gsu, (part) => {
    if (part === "/**") return forPaths ? "(?:/.*)?" : "/.*";
    if (part === "**/") return forPaths ? "(?:.*/)?" : ".*/";
    if (part[0] === "*") return any + "*";
    if (part === "?") return any;
    if (part.length === 1) return "\\" + part;
    return "[" + part.slice(1, -1).replace(/[[\\\]^]/g, "\\$&").replace(/^!/, "^") + "]";
  });
  try {
    const expression = new RegExp(`^${source}$`, "su");
    return (text) => expression.test(text);
  } catch {
    return () => false; // a range that runs backwards
  }
}

/** @param {string} text */
function hasWildcard(text) {
  return /[*?[\]]/.test(text);
}

/** @param {string} text @returns {Predicate} */
function matchFQN(text) {
  const parts = text.split("."), wild = parts.findIndex(hasWildcard), literal = wild < 0 ? parts : parts.slice(0, wild);
  const rest = wild < 0 ? undefined : glob(parts.slice(wild).join("."));
  /** @param {string[]} fqn @param {boolean} versioned */
  const matches = (fqn, versioned) => {
    const leaf = fqn.at(versioned ? -2 : -1);
    if (leaf === undefined) return false;
    if (leaf === text || versioned && fqn.slice(-2).join("_") === parts.slice(-2).join("_")) return true;
    const flat = fqn.join(".").split(".");
    if (flat.length < parts.length || literal.some((part, i) => part !== flat[i])) return false;
    return !rest || rest(flat.slice(literal.length).join(".")) || parts.length === 1 && rest(leaf);
  };
  return ({ kind, version, qualified, fqn = [] }) => {
    const versioned = kind === "model" && version !== undefined && fqn.length > 2;
    return kind !== "source" && (qualified === text || matches(fqn, versioned) || matches(fqn.slice(1), versioned));
  };
}

/** @param {Project} project @param {string} text @returns {Predicate} */
function matchPath(project, text) {
  const pattern = text.split(/[/\\]/).filter((part) => part && part !== ".").join("/"), wild = glob(pattern, true);
  const folders = (path = "") => path.split("/").map((_, i, parts) => parts.slice(0, i + 1).join("/"));
  const matches = (/** @type {string} */ path) => path !== "" && (path === pattern || wild(path));
  const isOwn = (/** @type {Resource} */ node) => node.package === project.site.project;
  // A package's node is found by its path in the package only if the project has that path too.
  const own = new Set(project.nodes.filter(isOwn).flatMap((node) => [...folders(node.path), node.patch]));
  return (node) => pattern === "" ||
    [...folders(node.path), node.patch ?? ""].some((path) => matches(path) && own.has(path)) ||
    !isOwn(node) && folders(node.file).some(matches);
}

/** @param {string} kind @param {string} value @returns {Predicate} */
function matchQualified(kind, value) {
  const parts = value.split("."), most = kind === "source" ? 3 : 2;
  if (kind === "source" && parts.length === 1) parts.push("*");
  if (parts.length > most) throw new SelectorError(`'${kind}:${value}' has too many dots`);
  if (parts.length < most) parts.unshift("*");
  const [inPackage, inSource, named] = [parts[0], parts[1], parts[most - 1]].map((part) => glob(part));
  return (node) => node.kind === kind && inPackage(node.package) && (kind !== "source" || inSource(node.source ?? "")) &&
    (named(node.name) || node.version !== undefined && named(`${node.name}_v${node.version}`));
}

/** A selector for one node. What the language gives a meaning to is matched by a wildcard.
 * @param {Resource} node */
function selectorOf(node) {
  const safe = (/** @type {string} */ name) => name.replace(/[\s,+@:/\\*[\]"']/g, "?");
  if (node.kind === "source") return "source:" + safe(`${node.source ?? "*"}.${node.name}`).replace(/^\?\./, "*.");
  return ["model", "seed", "snapshot", "test", "analysis", "operation"].includes(node.kind) ? safe(node.label) : `${node.kind}:${safe(node.name)}`;
}
