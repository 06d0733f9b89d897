/** The anywidget. It adds "check again" to the cards that carry its token, wherever they are shown. */

import type { AnyWidget } from "@anywidget/types";
import { APPEARED, enliven, ready } from "./behaviour";
import { all, around, first, flag, say } from "./dom";
import { capture, restore, type State } from "./state";

type Model = {
  token: string;
  /** The card's HTML, or nothing while the displayed card is still the latest. */
  body: string;
};

const widget: AnyWidget<Model> = {
  initialize({ model }) {
    const name = `card-${model.get("token")}`;
    const cards = () => all(document, name);
    const listening = new AbortController();
    let state: State | undefined;
    let hadFocus = false;
    let isBusy = false;
    let status = "";
    let failure = "";

    // The button shows only while this rule stands, which is only while a kernel can answer.
    const reveal = document.createElement("style");
    reveal.textContent = `.rli-${name} .rli-again { display: inline-block !important }`;
    document.head.append(reveal);

    function showProgress(card: Element): void {
      say(card, "status", status);
      flag(card, "busy", isBusy);
      first(card, "again")?.setAttribute("aria-disabled", String(isBusy));
      const alert = first(card, "failure");
      if (alert) alert.innerHTML = failure;
    }

    function on(type: string, handle: (card: HTMLElement, target: Element) => void): void {
      const listener = ({ target }: Event) => {
        const card = target instanceof Element && around(target, name);
        if (card) handle(card, target);
      };
      document.addEventListener(type, listener, { signal: listening.signal });
    }

    on("click", (card, target) => {
      if (!around(target, "again") || isBusy) return;
      [state, isBusy, status, failure] = [capture(card), true, "Checking…", ""];
      hadFocus = true;
      cards().forEach(showProgress);
      model.send({ action: "check again" });
    });
    on(APPEARED, (card) => {
      if (state) restore(card, state);
      showProgress(card);
      // Only focus that fell with the old card is taken back, never that of a reader who has moved on.
      const hasFallen = document.activeElement?.contains(card);
      if (hadFocus && hasFallen) first(card, "again")?.focus({ preventScroll: true });
    });
    function redraw(): void {
      hadFocus = around(document.activeElement, name) !== null;
      const shown = around(document.activeElement, name) ?? cards()[0];
      if (shown) state = capture(shown);
      for (const card of cards()) fill(card, model.get("body"));
    }
    model.on("change:body", redraw);
    model.on("msg:custom", (message: { failure: string }) => {
      failure = message.failure;
      [isBusy, status] = [false, failure ? "" : `Checked at ${new Date().toLocaleTimeString()}`];
      cards().forEach(showProgress);
    });

    function stop(): void {
      [isBusy, status] = [false, ""];
      cards().forEach(showProgress);
      reveal.remove();
      listening.abort();
    }
    // ipywidgets' own event, for a kernel that restarted or died.
    model.on("comm_live_update", stop);
    enliven();
    // After a page reload, the notebook can hold an earlier result than the kernel.
    if (model.get("body")) redraw();
    return stop;
  },

  render({ model, el }) {
    const card = document.createElement("div");
    card.className = `rli rli-card-${model.get("token")}`;
    const draw = () => fill(card, model.get("body"));
    el.append(card);
    draw();
    // `initialize` redraws the cards that are in the document, which this one may not be.
    model.on("change:body", () => card.isConnected || draw());
  },
};

function fill(card: Element, html: string): void {
  card.innerHTML = html;
  all(card, "body").forEach(ready);
}

export default widget;
