import { flag } from "./dom";

/** Copies the button's `value`, and shows on the button how that went. */
export async function copy(button: HTMLButtonElement): Promise<void> {
  const outcome = (await write(button.value)) ? "copied" : "not-copied";
  flag(button, outcome, true);
  setTimeout(() => flag(button, outcome, false), 1500);
}

async function write(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A server reached over plain HTTP, as on many clusters, has no `navigator.clipboard`.
    const supply = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    const done = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    return done;
  }
}
