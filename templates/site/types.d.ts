// What cmd/internal/site writes into the page. A field that would be empty is left out.

interface Site {
  project: string;
  target: string;
  version: string;
  generated: number;
  /** Parents come before children. */
  nodes: Resource[];
  files: Record<string, string>;
  /** Oldest first. */
  runs?: Run[];
  timeline?: Span[];
  charts?: Chart[];
  plots?: string[];
  problems?: Problem[];
  workbench?: boolean;
  notice?: string;
}

interface Resource {
  id: string;
  kind: string;
  name: string;
  label: string;
  package: string;
  fqn?: string[];
  qualified?: string;
  path?: string;
  patch?: string;
  file?: string;
  line?: number;
  source?: string;
  version?: string;
  tags?: string[];
  facts?: Record<string, string>;
  parents?: number[];
  form?: string;
  relation?: string;
  description?: string;
  properties?: [string, string][];
  columns?: Column[];
  untraced?: string;
  sql?: string;
  withheld?: boolean;
  subject?: string;
  column?: string;
  expectations?: Expectation[];
  last?: Outcome;
  charts?: Chart[];
  previews?: string[];
}

interface Column {
  name: string;
  type?: string;
  description?: string;
  /** A node's ID or a table's name, and a column of it. */
  from?: [string, string][];
  unknown?: boolean;
  absent?: boolean;
}

interface Expectation {
  name: string;
  condition: string;
  action: string;
  passed?: number;
  failed?: number;
}

interface Outcome {
  status: string;
  unchanged?: boolean;
  earlier?: boolean;
  ms?: number;
  rows?: number;
  failures?: number;
  summary?: string;
}

interface Run {
  id: string;
  command: string;
  status: string;
  started: number;
  ms: number;
  passed: number;
  warned: number;
  failed: number;
  skipped: number;
  unchanged: number;
  summary?: string;
}

interface Span {
  node: number;
  start: number;
  ms: number;
  critical?: boolean;
}

interface Chart {
  title: string;
  unit: string;
  /** A place in `Site.plots`. */
  plot: number;
  runs: number[];
  values: number[];
  failed?: number[];
  statuses?: string[];
}

interface Problem {
  text: string;
  hint?: string;
  notes?: string[];
  warning?: boolean;
  node?: string;
  path?: string;
  line?: number;
  column?: number;
  /** The lines around the problem, of which the first has the number `first`. */
  excerpt?: string;
  first?: number;
}

interface Progress {
  live: boolean;
  command: string;
  total: number;
  statuses: Record<string, string>;
}

interface Preview {
  columns?: { name: string; type: string }[];
  rows?: (string | null)[][];
  more?: boolean;
  problems?: Problem[];
}

/** Something that the graph draws: a node, or one of its columns. */
interface Card {
  key: string;
  title: string;
  note: string;
  icon: string;
  href: string;
  /** Places of earlier cards. */
  parents: number[];
  node?: Resource;
}

interface Box {
  x: number;
  y: number;
  width: number;
}

interface Layout {
  boxes: Box[];
  edges: { from: number; to: number; path: string }[];
  cardHeight: number;
  width: number;
  height: number;
  /** Set where tall layers are folded into blocks. */
  blocks?: { x: number; top: number; width: number; places: number[] }[];
}

interface Route {
  view: string;
  node: string;
  tab: string;
  column: string;
  select: string;
}

type Child = Node | string | false | null | undefined | 0 | Child[];

declare const trustedTypes:
  | { createPolicy(name: string, rules: { createHTML(html: string): string }): { createHTML(html: string): string } }
  | undefined;
