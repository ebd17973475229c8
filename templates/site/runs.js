// The last run as a timeline, and past runs as charts.

function noRuns() {
  return blank("No runs yet", "Run ", html("code", {}, "xform build"), state.project.site.workbench ? ", and it appears here." : ", then generate the docs again.");
}

/** @param {string} label @param {string} value @param {string} tone */
function figure(label, value, tone = "") {
  return html("div", { class: `figure ${tone}` }, html("span", {}, label), html("strong", {}, value));
}

function lastRunView() {
  const { nodes, site } = state.project, run = site.runs?.at(-1), spans = site.timeline ?? [];
  if (!run) return noRuns();
  const critical = spans.filter((span) => span.critical), pathMs = critical.reduce((sum, span) => sum + span.ms, 0);
  const troubled = nodes.filter(({ last }) => last && !last.earlier && ["bad", "warn"].includes(toneOf(last.status)));
  const length = axisLength(spans.reduce((end, span) => Math.max(end, span.start + span.ms), 0.001)), crowded = spans.length > 40;
  const rows = (/** @type {Span[]} */ some) => html("div.gantt", {}, timeAxis(length), paged(some, (span) => spanRow(span, length), 100));
  return [
    html("h2", {}, "Last run", html("small", {}, html("code", {}, `xform ${run.command}`), ` · ${formatTime(run.started)}`)),
    run.summary && html("div.outcome.bad", {}, mark(run.status), run.summary),
    html("div.figures", {},
      figure("Took", formatDuration(run.ms)), figure("Critical path", formatDuration(pathMs)), figure("Passed", formatNumber(run.passed - run.unchanged)),
      run.unchanged > 0 && figure("Unchanged", formatNumber(run.unchanged)), run.warned > 0 && figure("Warned", formatNumber(run.warned), "warn"),
      figure("Failed", formatNumber(run.failed), run.failed ? "bad" : ""), run.skipped > 0 && figure("Skipped", formatNumber(run.skipped))),
    troubled.length > 0 && section("Needs attention", formatNumber(troubled.length), html("div.box", {}, paged(troubled, (node) =>
      html("a.check", { href: hrefTo({ node: node.id, column: "" }) }, mark(node.last?.status), html("bdi", {}, node.label), html("small", {}, node.last?.summary)), 8))),
    spans.length === 0 ? blank("Nothing had to run", "Every selected node was unchanged or skipped.") : [
      section("Timeline", [html("i.dot.critical"), "critical path: the longest chain of dependencies"], crowded ? lanes(spans, length) : rows(spans)),
      crowded && [section("Critical path", count(critical.length, "node"), rows(critical)),
        section("Slowest", "", rows(spans.toSorted((a, b) => b.ms - a.ms).slice(0, 15)))],
    ],
  ];
}

/** The least length, from the given one up, whose quarters are round. @param {number} ms */
function axisLength(ms) {
  const unit = ms > 120_000 ? 60_000 : 1, quarter = ms / unit / 4, power = 10 ** Math.floor(Math.log10(quarter));
  return 4 * unit * power * Math.ceil(quarter / power);
}

/** @param {number} length in milliseconds */
function timeAxis(length) {
  return html("div.axis", { "aria-hidden": true }, html("div", {}, [0, 1, 2, 3, 4].map((i) => html("span", {}, i ? formatDuration(length * i / 4) : "0"))));
}

/** @param {Span} span @param {number} length */
function spanBar(span, length) {
  const tone = toneOf(state.project.nodes[span.node].last?.status), bar = html(`i.span.${span.critical && tone === "good" ? "critical" : tone}`);
  bar.style.left = `${100 * span.start / length}%`;
  bar.style.width = `${100 * span.ms / length}%`;
  return bar;
}

/** @param {Span} span @param {number} length */
function spanRow(span, length) {
  const node = state.project.nodes[span.node];
  return html(span.critical ? "a.step.on-path" : "a.step", { href: hrefTo({ node: node.id, column: "" }), "data-key": `step ${node.id}`, title: span.critical ? "On the critical path" : undefined },
    html("bdi", {}, node.label), html("div", {}, spanBar(span, length)), html("small", {}, formatDuration(span.ms)));
}

/** Every span, in as few rows as ran at once. @param {Span[]} spans @param {number} length */
function lanes(spans, length) {
  /** @type {{end: number, bars: HTMLElement[]}[]} */
  const all = [];
  for (const span of spans) {
    const lane = all.find(({ end }) => end <= span.start + 0.002) ?? all[all.push({ end: 0, bars: [] }) - 1], node = state.project.nodes[span.node];
    lane.end = span.start + span.ms;
    lane.bars.push(fill(spanBar(span, length), { title: `${node.label}, ${formatDuration(span.ms)}`, click: () => go({ node: node.id, column: "" }) }, []));
  }
  return html("div.gantt.lanes", {}, timeAxis(length), all.map(({ bars }, i) =>
    html("div.step", {}, html("span", {}, `Lane ${i + 1}`), html("div", {}, bars), html("small", {}, formatNumber(bars.length)))));
}

/** @param {Chart} chart */
function chartCard(chart) {
  const runs = chart.runs.map((i) => /** @type {Run[]} */ (state.project.site.runs)[i]), plot = markup("div.plot", state.project.site.plots?.[chart.plot] ?? "");
  const said = (/** @type {number} */ i) => chart.failed
    ? `${formatNumber(chart.failed[i])} of ${formatNumber(chart.values[i] + chart.failed[i])} failed`
    : chart.unit === "ms" ? formatDuration(chart.values[i]) : count(chart.values[i], chart.unit);
  const described = runs.map((run, i) => `${formatTime(run.started)}: ${said(i)}`);
  for (const series of [".first", ".second"]) {
    plot.querySelectorAll(series).forEach((bar, i) => {
      if (i >= runs.length) return bar.remove();
      const status = chart.failed ? (series === ".first" ? "pass" : "fail") : chart.statuses?.[i];
      if (status && (chart.failed || toneOf(status) !== "good")) bar.classList.add(toneOf(status));
      bar.append(svg("title", {}, described[i]));
    });
  }
  return html("figure.box", {}, html("figcaption", {}, html("bdi", {}, chart.title), html("strong", {}, said(runs.length - 1))),
    fill(plot, { role: "img", "aria-label": described.join("; ") }, []),
    html("footer", {}, `${count(runs.length, "run")} since ${formatTime(runs[0].started)}`));
}

function historyView() {
  const { runs, charts } = state.project.site;
  if (!runs) return noRuns();
  const cell = (/** @type {number} */ n) => html("td.number", {}, n ? formatNumber(n) : html("span.null", {}, "–"));
  return [
    html("h2", {}, "History", html("small", {}, `the last ${count(runs.length, "run")}`)),
    html("div.charts", {}, charts?.map(chartCard)),
    section("Runs", "", html("div.box.table", { tabindex: 0 }, html("table", {},
      html("tr", {}, ["Started", "Command"].map((title) => html("th", {}, title)), ["Took", "Passed", "Unchanged", "Warned", "Failed", "Skipped"].map((title) => html("th.number", {}, title))),
      runs.toReversed().map((run) => html("tr", { title: run.id },
        html("td", {}, mark(run.status), formatTime(run.started)), html("td", {}, html("code", {}, run.command)), html("td.number", {}, formatDuration(run.ms)),
        [run.passed - run.unchanged, run.unchanged, run.warned, run.failed, run.skipped].map(cell)))))),
  ];
}
