// What the page does only under `xform docs serve`: follow saves and builds, and ask for rows.

function followServer() {
  const events = new EventSource("events");
  let asked = 0;
  events.addEventListener("site", async (event) => {
    const mine = ++asked;
    if (Number(event.data) === state.project.site.generated) return;
    const site = await (await fetch("site.json")).json();
    if (mine !== asked) return;
    state.project = new Project(site);
    render();
  });
  events.addEventListener("progress", (event) => {
    state.progress = JSON.parse(event.data);
    showHeader();
    showList();
    state.canvas.paint();
    showLegend();
  });
  for (const [name, lost] of Object.entries({ open: false, error: true })) {
    events.addEventListener(name, () => {
      state.disconnected = lost;
      showHeader();
    });
  }
}

/** @param {Resource} node */
function previewTab(node) {
  const modes = node.previews ?? [], mode = modes.includes(state.previewMode) ? state.previewMode : modes[0];
  const result = html("div.preview", { "aria-live": "polite" }, html("p.aside", {}, "Reading…"));
  /** @type {Record<string, string>} */
  const titles = isTest(node) ? { query: "Against saved code", stored: "Against built tables" } : { query: "Saved code", stored: "Built table" };
  state.previewing.abort();
  state.previewing = new AbortController();
  fetch("preview", { method: "POST", body: new URLSearchParams({ node: node.id, mode }), signal: state.previewing.signal })
    .then((response) => response.json())
    .then((preview) => show(result, previewTable(node, preview)), () => show(result, blank("No answer", "Is ", html("code", {}, "xform docs serve"), " still running?")));
  return [
    html("div.choices", {}, modes.map((other) => html("button", {
      "aria-pressed": String(other === mode), "data-key": `mode ${other}`,
      click() {
        state.previewMode = other;
        showPanel();
      },
    }, titles[other]))),
    result,
  ];
}

/** @param {Resource} node @param {Preview} preview */
function previewTable(node, { columns = [], rows = [], more, problems }) {
  if (problems) return problems.map(problemCard);
  if (rows.length === 0 && isTest(node)) return blank("No failing rows", "The test's query returns nothing.");
  const kinds = columns.map(({ type }) => (/^(u?(tiny|small|big|huge)?int(eger)?|decimal.*|double|float|real)$/i.test(type) ? ".number" : ""));
  return [
    html("div.box.table", { tabindex: 0 }, html("table", {},
      html("tr", {}, columns.map(({ name, type }, i) => html("th" + kinds[i], {}, name, html("code", {}, type.toLowerCase())))),
      rows.map((row) => html("tr", {}, row.map((cell, i) => html("td" + kinds[i], {}, cell ?? html("span.null", {}, "NULL"))))))),
    html("p.aside", {}, (more ? "The first " : "") + count(rows.length, "row") + ", " + count(columns.length, "column")),
  ];
}
