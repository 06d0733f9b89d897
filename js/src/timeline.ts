/** Picking one of the steps that were kept. */

import { all, flag, isPressed } from "./dom";

/** Shows that step's tree, and its place in every plot. An index of -1 shows none. */
export function pick(timeline: Element, index: number): void {
  for (const [at, button] of all(timeline, "pick").entries()) {
    button.setAttribute("aria-pressed", String(at === index));
  }
  for (const group of [
    all(timeline, "moment"),
    ...all(timeline, "plot").map((plot) => all(plot, "cursor")),
  ]) {
    for (const [at, element] of group.entries()) flag(element, "picked", at === index);
  }
}

export function togglePick(timeline: Element, button: HTMLButtonElement): void {
  pick(timeline, isPressed(button) ? -1 : Number(button.value));
}

export function pickNearest(timeline: Element, plot: Element, x: number): void {
  const distances = all(plot, "cursor").map((cursor) => Math.abs(cursor.getBoundingClientRect().x - x));
  pick(timeline, distances.indexOf(Math.min(...distances)));
}
