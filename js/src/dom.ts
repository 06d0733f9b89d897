/** Finding the parts of a card, which Python renders. Class names here go without their prefix `rli-`. */

export function all<T extends Element = HTMLElement>(root: ParentNode, name: string): T[] {
  return [...root.querySelectorAll<T>(`.rli-${name}`)];
}

export function first<T extends Element = HTMLElement>(root: ParentNode, name: string): T | null {
  return root.querySelector<T>(`.rli-${name}`);
}

export function around<T extends Element = HTMLElement>(element: Element | null, name: string): T | null {
  return element?.closest<T>(`.rli-${name}`) ?? null;
}

export function has(element: Element, name: string): boolean {
  return element.classList.contains(`rli-${name}`);
}

export function flag(element: Element, name: string, on: boolean): void {
  element.classList.toggle(`rli-${name}`, on);
}

export function say(root: ParentNode, name: string, text: string): void {
  const element = first(root, name);
  if (element) element.textContent = text;
}

export function isPressed(button: Element | null): boolean {
  return button?.getAttribute("aria-pressed") === "true";
}
