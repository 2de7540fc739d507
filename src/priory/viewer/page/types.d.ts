// What the server sends. Only the type checker reads this file.

type Pair = [number, number];

/** The texts given for each variable, as an address spells them. */
type Findings = Map<string, string[]>;

interface Refusal {
  problem: string;
  /** Nothing is wrong; there is only something to do first. */
  isHint?: boolean;
  isOutdated?: boolean;
  isUnreachable?: boolean;
  contradiction?: string[];
  /** The row of a grid that is at fault. */
  row?: number;
  /** What a save would drop, if it is confirmed. */
  losses?: string[];
  hasChangedOnDisk?: boolean;
}

type Reply<T> = (T & { problem?: undefined }) | Refusal;

interface Card {
  name: string;
  title: string;
  kind: "chance" | "decision" | "utility";
  states: string[];
  isContinuous: boolean;
  /** Where its rows start in a readout. */
  first: number;
  x: number;
  y: number;
  width: number;
  height: number;
}

interface Drawing {
  key: string;
  /** The SVG with no arcs or nodes, and then the markup of each. */
  frame: string;
  arcGroups: string[];
  nodeGroups: string[];
  box: [number, number, number, number];
  nodes: Card[];
  arcs: Pair[];
}

interface Model {
  version: string;
  title: string;
  /** Absent if the page has it already. */
  drawing?: Drawing;
  isDirected: boolean;
  hasWorked: boolean;
  hasFaults: boolean;
  stored: string;
  editing?: { canUndo: boolean; canRedo: boolean; isSaved: boolean; notice: string };
}

interface Readout {
  shares: number[];
  texts: string[];
  best: number[];
  notes: Record<string, string>;
  /** The outline, the mean and deviation, and the two ends. */
  densities: Record<string, string[]>;
  summary: string;
  estimate: string;
}

interface Diagnosis {
  state: string;
  probability: number;
  isEstimate: boolean;
  tests: [name: string, bits: number, cost: number | null][];
  drivers: [name: string, without: number][];
  moreDrivers: number;
}

interface Sheet {
  heads: string[];
  columns: string[];
  rows: string[][];
  cells: string[][];
  hint: string;
  sumsToOne: boolean;
}

interface Definition {
  name: string;
  title: string;
  note: string;
  kind: string;
  states: string[];
  parents: string[];
  least: number | null;
  hasRoles: boolean;
  faults: boolean[];
  cost: string;
  sheet: Sheet | null;
  remark: string;
}

interface Replies {
  model: Model;
  address: {
    findings: [string, string[]][];
    target: string | null;
    state: string | null;
    notice: string;
  };
  beliefs: Readout;
  overview: { probability: string; faults: [string, string, number, string][]; moreFaults: number };
  explanation: { states: [string, string][]; caption: string };
  diagnosis: Diagnosis;
  node: { table: string; blanket: string[]; separated: string[] };
  worked: { html: string };
  export: { base64: string };
  cases: { cases: [string, string][]; file: string | null };
  definition: Definition;
  edit: Model & { added: string | null };
  undo: Model;
  redo: Model;
  save: Model;
  revert: Model;
}
