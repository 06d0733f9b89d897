// Builds the bundle that Python ships. With --check it writes nothing, and fails if the bundle is stale.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const outdir = join(here, "../rlinspect/render/static");
const shared = { absWorkingDir: here, outdir, bundle: true, minify: true, write: false };
const target = ["chrome111", "firefox113", "safari16.2"];
const files = [
  { entryPoints: ["src/card.ts"], format: "iife" },
  { entryPoints: ["src/widget.ts"], format: "esm" },
  { entryPoints: ["styles/card.css", "styles/page.css", "styles/skeleton.css"] },
].flatMap((options) => buildSync({ ...shared, target, ...options }).outputFiles);

if (process.argv.includes("--check")) {
  const built = new Map(files.map((file) => [basename(file.path), file.text]));
  const held = new Map(readdirSync(outdir).map((name) => [name, readFileSync(join(outdir, name), "utf8")]));
  const stale = [...new Set([...built.keys(), ...held.keys()])].filter(
    (name) => built.get(name) !== held.get(name),
  );
  if (stale.length) {
    console.error(`The bundle is stale (${stale.join(", ")}). Run \`npm run build\` in js/.`);
    process.exit(1);
  }
} else {
  mkdirSync(outdir, { recursive: true });
  for (const file of files) writeFileSync(file.path, file.contents);
}
