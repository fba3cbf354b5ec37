// Bundles src/ into static/, which the binary embeds.
import { mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

process.chdir(import.meta.dirname);

const { metafile, outputFiles } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: [{ in: "src/main.tsx", out: "console" }, "src/index.html", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: "static",
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  lineLimit: 500,
  preserveSymlinks: true,
  banner: { js: "/*! The licences of the libraries in this file are in licenses.txt. */" },
  metafile: true,
  write: false,
});

const read = (path) => readFileSync(path, "utf8");

// Some libraries have no licence file, and carry their notices at the top of their modules.
function notice([directory, modules]) {
  const { name, version, license } = JSON.parse(read(join(directory, "package.json")));
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const headers = modules.flatMap((path) => read(path).match(/^\/\/ Copyright.*\n(?:\/\/.*\n)*/) ?? []);
  const texts = [
    ...files.map((file) => read(join(directory, file))),
    ...headers.map((text) => text.replace(/^\/\/ ?/gm, "")),
  ];
  return [`${name} ${version}, under ${license}`, ...new Set(texts.map((text) => text.trim()).sort())].join("\n\n");
}

const libraries = new Map();
for (const path of Object.keys(metafile.outputs["static/console.js"].inputs)) {
  const directory = path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/)?.[0];
  if (directory) libraries.set(directory, [...(libraries.get(directory) ?? []), path]);
}

rmSync("static", { recursive: true, force: true });
mkdirSync("static");
for (const { path, contents } of outputFiles) writeFileSync(join("static", basename(path)), contents);
writeFileSync(
  "static/licenses.txt",
  `${[...libraries]
    .map(notice)
    .sort()
    .join(`\n\n${"-".repeat(80)}\n\n`)}\n`,
);
