/** A tree's tools: the chosen row, moving between rows and mismatches, search, and only mismatches. */

import { all, around, first, flag, has, isPressed, say } from "./dom";

const MISMATCH = ".rli-row:is(.rli-is-error, .rli-is-warning, .rli-is-note)";

/** The folds that a search opened, to close again when it moves on. */
const openedBySearch = new WeakMap<Element, HTMLDetailsElement[]>();

const isShown = (row: Element) => !around(row, "filtered");
const mismatches = (tree: Element) => [...tree.querySelectorAll<HTMLElement>(MISMATCH)].filter(isShown);
const rows = (tree: Element) => all(tree, "node .rli-row");

function foldsAbove(row: Element): HTMLDetailsElement[] {
  const parent = around<HTMLDetailsElement>(around(row, "node")?.parentElement ?? null, "node");
  const parentRow = parent && first(parent, "row");
  return parentRow ? [parent, ...foldsAbove(parentRow)] : [];
}

export function prepare(tree: Element): void {
  const row = mismatches(tree)[0] ?? rows(tree)[0];
  if (row) choose(tree, row);
}

export function choose(tree: Element, row: HTMLElement): void {
  for (const other of all(tree, "current")) flag(other, "current", false);
  flag(row, "current", true);
  say(tree, "path", row.title);
  const copy = first<HTMLButtonElement>(tree, "copy-path");
  if (copy) Object.assign(copy, { value: row.title, disabled: !row.title });
  const found = mismatches(tree);
  say(tree, "position", `${found.indexOf(row) + 1 || "–"} of ${found.length}`);
}

export function toMismatch(tree: Element, direction: 1 | -1): void {
  const order = direction > 0 ? rows(tree) : rows(tree).reverse();
  const targets = new Set(mismatches(tree));
  const after = order.findIndex((row) => has(row, "current")) + 1;
  const row = [...order.slice(after), ...order].find((candidate) => targets.has(candidate));
  if (!row) return;
  for (const fold of foldsAbove(row)) fold.open = true;
  flag(tree, "engaged", true);
  choose(tree, row);
  row.scrollIntoView({ block: "nearest" });
}

/** Shows the rows that the search box and the only-mismatches button let through. */
export function filter(tree: Element): void {
  // Quotes, brackets and dots all separate keys, so `sensors.lidar` finds `obs['sensors']['lidar']`.
  const keys = (path: string) =>
    path
      .toLowerCase()
      .replace(/[\s"'[\]./]+/g, " ")
      .trim();
  const query = keys(first<HTMLInputElement>(tree, "search")?.value ?? "");
  const only = isPressed(first(tree, "only"));
  for (const fold of openedBySearch.get(tree) ?? []) fold.open = false;
  const opened: HTMLDetailsElement[] = [];
  const kept = new Set<Element | null>();
  const hits: HTMLElement[] = [];
  for (const row of rows(tree)) {
    const node = around(row, "node");
    const path = row.title || first(row, "name")?.textContent || "";
    const isUnderHit = query && hits.some((hit) => around(hit, "node")?.contains(node));
    if (!node || (only && !has(node, "faulty")) || !(isUnderHit || keys(path).includes(query))) continue;
    kept.add(node);
    if (!query || isUnderHit) continue;
    hits.push(row);
    for (const fold of foldsAbove(row)) {
      kept.add(fold);
      if (!fold.open) opened.push(fold);
      fold.open = true;
    }
  }
  openedBySearch.set(tree, opened);
  for (const node of all(tree, "node")) flag(node, "filtered", !kept.has(node));
  flag(tree, "empty", !kept.size);
  const current = first(tree, "current");
  if (hits[0]) choose(tree, hits[0]);
  else if (current && isShown(current)) choose(tree, current);
  else prepare(tree);
}

/** The arrow keys, Home and End on a row. Returns whether the key was one of those. */
export function navigate(tree: Element, row: HTMLElement, key: string): boolean {
  const visible = rows(tree).filter((each) => isShown(each) && foldsAbove(each).every((fold) => fold.open));
  const index = visible.indexOf(row);
  const node = around(row, "node");
  if (node instanceof HTMLDetailsElement && key === (node.open ? "ArrowLeft" : "ArrowRight")) {
    node.open = !node.open;
    return true;
  }
  const parent = foldsAbove(row)[0];
  const targets: Record<string, HTMLElement | null | undefined> = {
    ArrowDown: visible[index + 1],
    ArrowRight: visible[index + 1],
    ArrowUp: visible[index - 1],
    ArrowLeft: parent && first(parent, "row"),
    Home: visible[0],
    End: visible.at(-1),
  };
  const target = targets[key];
  if (target) {
    const branch = around(target, "branch");
    if (!branch) target.tabIndex = -1;
    (branch ?? target).focus();
  }
  return key in targets;
}
