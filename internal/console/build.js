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

function notice(directory) {
  const { name, version, license } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
  const texts = readdirSync(directory)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .sort()
    .map((file) => readFileSync(join(directory, file), "utf8").trim());
  return [`${name} ${version}, under ${license}`, ...texts].join("\n\n");
}

const bundled = Object.keys(metafile.outputs["static/console.js"].inputs);
const libraries = new Set(bundled.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));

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
