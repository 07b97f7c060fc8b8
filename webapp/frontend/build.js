// Bundles each script directly in scripts/, and the styles that it imports, into webapp/static, with their licences.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const STATIC = "../static";

// These write a few style attributes, which the content policy forbids. styles/studio/ has the same rules.
const withoutInlineStyles = {
  name: "without-inline-styles",
  setup: ({ onLoad }) =>
    onLoad({ filter: /node_modules.(bpmn-js-properties-panel|dmn-js-(shared|decision-table)).(lib|dist).*\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll(/(?<=[ '])style="/g, 'data-style="'),
    })),
};

const { metafile } = await build({
  entryPoints: ["scripts/*.js", "icon.svg"],
  entryNames: "[name]",
  outdir: STATIC,
  bundle: true,
  minify: true,
  format: "esm",
  loader: { ".woff2": "file", ".svg": "copy", ".woff": "empty", ".ttf": "empty", ".eot": "empty" },
  plugins: [withoutInlineStyles],
  legalComments: "eof",
  banner: { js: "/* Third-party licences: licences.txt */" },
  metafile: true,
});

// Only now, and only what is stale, as a server may be running from this folder.
for (const file of readdirSync(STATIC)) {
  if (!(`${STATIC}/${file.replace(/\.gz$/, "")}` in metafile.outputs)) rmSync(join(STATIC, file));
}

// Whitenoise serves a compressed twin where it finds one.
for (const file of Object.keys(metafile.outputs).filter((name) => /\.(js|css)$/.test(name))) {
  writeFileSync(`${file}.gz`, gzipSync(readFileSync(file), { level: 9 }));
}

const packages = new Set(Object.keys(metafile.inputs).map((file) => file.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]));
packages.delete(undefined);
writeFileSync(join(STATIC, "licences.txt"), [...packages].sort().map(licence).join("\n\n"));

function licence(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json")));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8"));
  return [`==== ${name} ${version} (${license})`, ...texts].join("\n\n");
}
