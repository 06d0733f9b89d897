/** What the reader did to a card, carried over to the card that "check again" puts in its place. */

import { all, first, has, isPressed } from "./dom";
import { pick } from "./timeline";
import { filter } from "./tree";

export interface State {
  folds: Map<string, boolean>;
  filters: Map<string, { query: string; only: boolean }>;
  /** Paths of open rows, for trees that the earlier card did not have. */
  openPaths: Set<string>;
  picked: number;
}

/** The names of the sections around an element, and its own. */
function scope(element: Element | null): string {
  const named = element?.closest<HTMLElement>("[data-name]");
  return named ? `${scope(named.parentElement)}/${named.dataset.name}` : "";
}

/** A row that stands for a run has its parent's path, so its label tells them apart. */
function path(fold: Element): string {
  return has(fold, "node") ? `${first(fold, "row")?.title} ${first(fold, "name")?.textContent}` : "";
}

const folds = (card: Element) => [...card.querySelectorAll("details")];

export function capture(card: Element): State {
  const state: State = { folds: new Map(), filters: new Map(), openPaths: new Set(), picked: -1 };
  for (const fold of folds(card)) {
    // Folds start open if they hold a fault. Those that the reader left alone follow the new faults,
    // except that open rows stay open.
    const isChosen = fold.open !== has(fold, "faulty");
    if (isChosen || (fold.open && has(fold, "node"))) state.folds.set(scope(fold) + path(fold), fold.open);
    if (fold.open && has(fold, "node")) state.openPaths.add(path(fold));
  }
  for (const tree of all(card, "tree")) {
    const query = first<HTMLInputElement>(tree, "search")?.value ?? "";
    state.filters.set(scope(tree), { query, only: isPressed(first(tree, "only")) });
  }
  state.picked = all(card, "pick").findIndex(isPressed);
  return state;
}

export function restore(card: Element, state: State): void {
  for (const fold of folds(card)) {
    const isNew = !state.filters.has(scope(fold));
    fold.open =
      state.folds.get(scope(fold) + path(fold)) ?? (fold.open || (isNew && state.openPaths.has(path(fold))));
  }
  for (const tree of all(card, "tree")) {
    const { query = "", only = false } = state.filters.get(scope(tree)) ?? {};
    const search = first<HTMLInputElement>(tree, "search");
    if (search) search.value = query;
    first(tree, "only")?.setAttribute("aria-pressed", String(only));
    if (query || only) filter(tree);
  }
  for (const timeline of all(card, "timeline")) pick(timeline, state.picked);
}
