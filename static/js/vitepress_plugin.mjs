// The DAG Lens markdown-it plugin for VitePress. It replaces each `daglens` code block with an interactive graph.
// `daglens vitepress` writes this file. All checking and rendering happens in one `daglens` process for each build.

import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { MessageChannel, Worker, receiveMessageOnPort } from "node:worker_threads";

const PROTOCOL_VERSION = 1;
const DAGLENS_INFO = /^\s*daglens(?![^\s{])/i;

/** The worker thread, which owns the process. It answers each request with one line of the process's output. */
const WORKER_SOURCE = `(async () => {
  const { workerData: { command, port, signal } } = await import("node:worker_threads");
  const { spawn } = await import("node:child_process");
  const { createInterface } = await import("node:readline");
  let child, lines;
  // The main thread is blocked until it gets a response, so every failure must become one.
  const failure = new Promise((resolve) => {
    child = spawn(command[0], [...command.slice(1), "vitepress", "--stdio"], { stdio: ["pipe", "pipe", "inherit"] });
    child.on("error", resolve).on("close", (code) => resolve("Exit code " + code));
    child.stdin.on("error", () => {});
    lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  }).catch((error) => error);
  port.on("message", async (request) => {
    child?.stdin?.write(request + "\\n");
    const { value: line } = await Promise.race([lines?.next() ?? {}, failure.then(() => ({}))]);
    port.postMessage(line ? { line } : { failure: String(await failure) });
    Atomics.store(signal, 0, 1);
    Atomics.notify(signal, 0);
  });
})()`;

/** A `daglens` process with a blocking interface, because markdown-it renders synchronously. */
class DagLensProcess {
  constructor(command) {
    const { port1, port2 } = new MessageChannel();
    this.command = command;
    this.port = port1;
    this.signal = new Int32Array(new SharedArrayBuffer(4));
    const workerData = { command, port: port2, signal: this.signal };
    // The process ends when Node.js exits, which closes its input.
    new Worker(WORKER_SOURCE, { eval: true, workerData, transferList: [port2] }).unref();
  }

  /** Return the response to `request`. Throw its error, if it has one. */
  sendRequest(request) {
    Atomics.store(this.signal, 0, 0);
    this.port.postMessage(JSON.stringify({ version: PROTOCOL_VERSION, ...request }));
    Atomics.wait(this.signal, 0, 0);
    const { line, failure } = receiveMessageOnPort(this.port).message;
    this.hasFailed = !line;
    const hint = "Install DAG Lens, or set the plugin's `command` option.";
    const response = line ? JSON.parse(line) : { error: `Cannot run \`${this.command.join(" ")}\`. ${failure}. ${hint}` };
    // The stack would only show this file.
    if (response.error) throw Object.assign(new Error(response.error), { stack: "" });
    return response;
  }
}

/** Return a running process for `command`. It outlives this module, which the dev server reloads with the configuration. */
function getProcess(command) {
  const processes = (globalThis.daglensProcesses ??= {});
  const key = JSON.stringify(command);
  if (!processes[key] || processes[key].hasFailed) processes[key] = new DagLensProcess([command].flat());
  return processes[key];
}

/** Write the module that defines the widgets' elements, and return its path. */
function writeClientModule(daglensProcess) {
  const path = resolve(globalThis.VITEPRESS_CONFIG.cacheDir, "daglens.js");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, daglensProcess.sendRequest({ method: "client" }).source);
  return path;
}

/** Make the page of `env` import the module at `path`. A page can have only one script of each kind. */
function addPageImport({ sfcBlocks: { scripts } }, path) {
  const statement = `import ${JSON.stringify(path.replaceAll("\\", "/"))};`;
  const script = scripts.find(({ tagOpen }) => !/\sclient\b/.test(tagOpen));
  if (script) script.content = script.tagOpen + statement + script.content.slice(script.tagOpen.length);
  else scripts.push({ content: `<script>${statement}</script>` });
}

/** Return `html` as part of a Vue template. `v-pre` keeps it from being compiled, and `key` replaces it on a change. */
function wrapWidget(html, index, attributes = 'class="daglens"') {
  const key = `daglens-${index}-${createHash("sha256").update(html).digest("hex").slice(0, 12)}`;
  return `<div key="${key}" ${attributes}><div v-pre>${html}</div></div>\n`;
}

/** Return a map from each code block in a `code-group` to the attributes with which VitePress makes a tab of HTML. */
function buildTabAttributes(tokens, escapeHtml) {
  const attributesByToken = new Map();
  let tabCount = null;
  for (const token of tokens) {
    if (token.type.startsWith("container_code-group_")) tabCount = token.nesting === 1 ? 0 : null;
    if (token.type !== "fence" || tabCount === null) continue;
    const title = escapeHtml(token.info.match(/\[(.+)\]/)?.[1] ?? "Graph");
    attributesByToken.set(token, `class="daglens vp-block${tabCount++ ? "" : " active"}" data-title="${title}"`);
  }
  return attributesByToken;
}

/** The plugin. `command` is the program and its arguments, and `settings` are `root` and `direction`. */
export default function daglensPlugin(md, { command = ["daglens"], ...settings } = {}) {
  getProcess(command); // Python starts while VitePress does.
  let clientPath;

  md.core.ruler.after("block", "daglens", ({ tokens, src, env }) => {
    const fenceTokens = tokens.filter(({ type, info }) => type === "fence" && DAGLENS_INFO.test(info));
    const fences = fenceTokens.map(({ map, info, content }) => ({ line: map[0] + 1, info: info.trim(), text: content }));
    const tabAttributes = buildTabAttributes(tokens, (text) => md.utils.escapeHtml(text));
    for (const token of fenceTokens) Object.assign(token, { type: "html_block", info: "", content: "" });
    // Only a page has `includes`. The search index and content loaders get neither a graph nor its unmasked source.
    if (!fences.length || !env.includes) return;
    const request = { method: "page", path: env.realPath, text: src, fences, settings };
    const { widgets, dependencies } = getProcess(command).sendRequest(request);
    for (const [index, token] of fenceTokens.entries()) {
      token.content = wrapWidget(widgets[index], index, tabAttributes.get(token));
    }
    env.includes.push(...dependencies); // The dev server renders the page again when one of these changes.
    env.hasDaglensWidgets = true;
  });

  const render = md.render.bind(md);
  md.render = (source, env) => {
    const html = render(source, env);
    if (env?.hasDaglensWidgets) addPageImport(env, (clientPath ??= writeClientModule(getProcess(command))));
    return html;
  };
}
