// The state of the page, its frame, and its keys. This file runs last.

const state = {
  project: new Project(JSON.parse(byId("data").textContent ?? "")),
  route: readRoute(),
  canvas: new Canvas(),
  /** What the canvas holds. @type {{what?: string, project?: Project}} */
  drawn: {},
  /** The folders that the user has opened or closed. @type {Map<string, boolean>} */
  unfolded: new Map(),
  /** @type {Progress | undefined} */
  progress: undefined,
  disconnected: false,
  previewMode: "",
  previewing: new AbortController(),
};

function showHeader() {
  const { project: { site, problems }, route, progress } = state, run = site.runs?.at(-1), errors = problems.filter((problem) => !problem.warning);
  show(byId("project"), site.project);
  show(byId("target"), site.target);
  show(byId("colophon"), `xform ${site.version} · ${formatTime(site.generated)}`);
  const views = [["", "Graph"], ["run", "Last run"], ["history", "History"], ...(site.workbench || problems.length > 0 ? [["problems", "Problems"]] : [])];
  show(byId("views"), views.map(([view, title]) => html("a", { href: hrefTo({ view }), "aria-current": view === route.view, "data-key": title },
    title, view === "problems" && problems.length > 0 && html(errors.length > 0 ? "small.bad" : "small.warn", {}, formatNumber(problems.length)))));
  if (state.disconnected) {
    show(byId("pulse"), mark("warn"), html("span", {}, "The workbench has stopped"));
  } else if (progress?.live) {
    const done = Object.values(progress.statuses).filter((status) => status !== "running").length;
    show(byId("pulse"), mark("running"), html("span", {}, `${progress.command}: ${formatNumber(done)} of ${formatNumber(progress.total)}`),
      html("progress", { value: done, max: progress.total }));
  } else {
    const verdict = run && (run.failed ? `${formatNumber(run.failed)} failed` : run.warned ? `${formatNumber(run.warned)} warned` : run.status === "success" ? "Passed" : run.status);
    show(byId("pulse"), run && [mark(run.status), html("span", {}, `${verdict} · ${formatTime(run.started)}`)]);
  }
  const [first] = errors;
  show(byId("banner"), site.notice && html("p.warn", {}, site.notice), first && route.view !== "problems" &&
    html("a.bad", { href: hrefTo({ view: "problems" }) }, mark("error"), first.path && html("code", {}, `${first.path}:${first.line}`),
      html("span", {}, first.text), errors.length > 1 && html("small", {}, `and ${formatNumber(errors.length - 1)} more`)));
}

function render() {
  const { project, route } = state, selector = /** @type {HTMLInputElement} */ (byId("selector"));
  /** @type {[string, () => Child][]} */
  const sheets = [["run", lastRunView], ["history", historyView], ["problems", problemsView]];
  const sheet = new Map(sheets).get(route.view);
  document.title = [project.node(route.node)?.label, project.site.project].filter(Boolean).join(" · ");
  if (selector.value.trim() !== route.select && document.activeElement !== selector) selector.value = route.select;
  byId("graph").hidden = Boolean(sheet);
  byId("sheet").hidden = !sheet;
  showHeader();
  showList();
  showPanel();
  if (sheet) show(byId("sheet"), html("div", {}, sheet()));
  else showGraph();
}

function revealInList() {
  byId("list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

/** @param {boolean} open whether a narrow window shows the list */
function setDrawer(open) {
  document.body.classList.toggle("drawer", open);
  byId("menu").setAttribute("aria-expanded", String(open));
  if (open) byId("search").focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target instanceof HTMLInputElement) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const { canvas, route } = state;
  /** @type {Record<string, () => void>} */
  const actions = {
    "/": () => setDrawer(true),
    f() {
      navigate({ view: "" });
      byId("selector").focus();
    },
    g() {
      navigate({ view: "" });
      canvas.drawn[Math.max(0, canvas.chosen)]?.focus({ preventScroll: true });
    },
    d: () => /** @type {HTMLElement | null} */ (document.querySelector(".tabs [aria-current]"))?.focus(),
    r: () => go({ view: "run" }),
    h: () => go({ view: "history" }),
    p: () => go({ view: "problems" }),
    "+": () => canvas.zoom(1.4),
    "=": () => canvas.zoom(1.4),
    "-": () => canvas.zoom(1 / 1.4),
    0: () => canvas.fit(),
    Escape() {
      setDrawer(false);
      go(route.column ? { column: "" } : { node: "", tab: "" });
    },
  };
  if (!Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

/** Like go, but at once, and with no entry in the browser's history. @param {Partial<Route>} changes */
function navigate(changes) {
  history.replaceState(null, "", hrefTo(changes));
  state.route = readRoute();
  render();
}

/** @param {boolean} toggle */
function applyTheme(toggle) {
  const root = document.documentElement, dark = matchMedia("(prefers-color-scheme: dark)").matches;
  if (toggle) root.dataset.theme = (root.dataset.theme ? root.dataset.theme === "dark" : dark) ? "light" : "dark";
  try {
    if (toggle) localStorage.setItem("xform-theme", root.dataset.theme ?? "");
    else root.dataset.theme = localStorage.getItem("xform-theme") ?? "";
  } catch {
    // A page in a sandboxed frame has no storage.
  }
}

function start() {
  const { canvas } = state, selector = /** @type {HTMLInputElement} */ (byId("selector"));
  let typing = 0;
  const filter = () => {
    clearTimeout(typing);
    navigate({ select: selector.value.trim(), node: "", column: "" });
  };
  applyTheme(false);
  fill(byId("theme"), { click: () => applyTheme(true) }, [icon("theme")]);
  fill(byId("menu"), { click: () => setDrawer(!document.body.classList.contains("drawer")) }, [icon("search")]);
  fill(byId("sidebar"), { keydown: stepThroughList, input: showList }, []);
  fill(selector, {
    input() {
      clearTimeout(typing);
      typing = setTimeout(filter, 200);
    },
    keydown: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && !event.isComposing && filter(),
  }, []);
  byId("search").before(icon("search"));
  selector.before(icon("filter"));
  show(byId("zoom"), iconButton("skipped", "Zoom out", () => canvas.zoom(1 / 1.4)), iconButton("plus", "Zoom in", () => canvas.zoom(1.4)),
    iconButton("fit", "Fit the graph", () => canvas.fit()));
  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => {
    state.route = readRoute();
    selector.value = state.route.select;
    setDrawer(false);
    render();
    revealInList();
  });
  render();
  revealInList();
  if (state.project.site.workbench) followServer();
}

start();
