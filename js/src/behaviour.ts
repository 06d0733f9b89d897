/** Gives every card in the document its tools, through a few listeners on the document. */

import { copy } from "./clipboard";
import { all, around, first, flag, has, isPressed } from "./dom";
import { pickNearest, togglePick } from "./timeline";
import { choose, filter, navigate, prepare, toMismatch } from "./tree";

/** Sent from a card's body when it appears, be it new or a replacement. */
export const APPEARED = "rlinspect-appeared";

/** Every card and every widget brings a copy of this script, so the page itself records what is done. */
export function enliven(): void {
  if (!has(document.documentElement, "has-script")) {
    flag(document.documentElement, "has-script", true);
    listen("click", onClick);
    listen("focusin", onFocus);
    listen("keydown", onKey);
    listen("input", (target) => filter(around(target, "tree") ?? target));
  }
  for (const body of all(document, "body:not(.rli-ready)")) ready(body);
}

export function ready(body: Element): void {
  flag(body, "ready", true);
  all(body, "tree").forEach(prepare);
  body.dispatchEvent(new Event(APPEARED, { bubbles: true }));
}

function listen<K extends keyof DocumentEventMap>(
  type: K,
  handle: (target: Element, event: DocumentEventMap[K]) => void,
): void {
  const listener = (event: DocumentEventMap[K]) => {
    const body = event.target instanceof Element && around(event.target, "body");
    if (!body) return;
    // A card in an untrusted notebook lost its own script, and the attribute that turns Jupyter's keys off.
    if (!has(body, "ready")) ready(body);
    body.dataset.lmSuppressShortcuts = "true";
    handle(event.target as Element, event);
  };
  document.addEventListener(type, listener, true);
}

function rowOf(target: Element): HTMLElement | null {
  return has(target, "branch") ? first(target, "row") : around(target, "node .rli-row");
}

function onFocus(target: Element): void {
  const [tree, row] = [around(target, "tree"), rowOf(target)];
  if (!tree || !row) return;
  flag(tree, "engaged", true);
  choose(tree, row);
}

function onKey(target: Element, event: KeyboardEvent): void {
  const [tree, row] = [around(target, "tree"), rowOf(target)];
  if (!tree || !row || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "c") first(tree, "copy-path")?.click();
  else if (navigate(tree, row, event.key)) event.preventDefault();
}

function onClick(target: Element, event: MouseEvent): void {
  const [tree, timeline, plot] = [around(target, "tree"), around(target, "timeline"), around(target, "plot")];
  const button = around<HTMLButtonElement>(target, "button");
  if (timeline && plot) pickNearest(timeline, plot, event.clientX);
  else if (!button) onFocus(target);
  else if (has(button, "copy")) void copy(button);
  else if (timeline && has(button, "pick")) togglePick(timeline, button);
  else if (tree && has(button, "only")) {
    button.setAttribute("aria-pressed", String(!isPressed(button)));
    filter(tree);
  } else if (tree) toMismatch(tree, has(button, "next") ? 1 : -1);
}
