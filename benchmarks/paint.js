// Milliseconds from adding an output to the page, with its scripts, to the end of the first frame that shows it.
async (html) => {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  document.body.innerHTML = "<p>A notebook has loaded its fonts: <b>bold</b>, <code>code</code>.</p>";
  await frame();
  const start = performance.now();
  document.body.append(document.createRange().createContextualFragment(html));
  // treescope shows "(Loading...)" until it has unpacked its content.
  await document.querySelector("treescope-container")?.state.chain;
  await frame();
  return performance.now() - start;
}
