// Notes, in a watched run, whether Node entered the target and which errors reached the report's code.
"use strict";

const children = require("child_process");
const fs = require("fs");
const inspector = require("inspector");
const path = require("path");
const { fileURLToPath } = require("url");
/** @type {any} Its loader is not part of the declared interface. */
const Module = require("module");

const [NOTES, WORK, TREE] = ["/sandbox/notes", "/sandbox/work/", "/evlock/tree/"];
const [MOST_NOTES, MOST_FRAMES, MOST_LOOKS] = [200, 8, 5000];

/** @typedef {{ owner: string, file: string }} Script */
/** @typedef {import("inspector").Debugger.CallFrame} Frame */

const { writeSync } = fs;
const notes = fs.openSync(NOTES, "a");
const session = new inspector.Session();
const said = new Set();
/** @type {Map<string, Script>} */
const scripts = new Map();
let hasEntered = false;
let loading = 0;
/** @type {object | undefined} An error of the target, until it is known who catches it. */
let thrown;

/** @param {string} kind @param {unknown} value */
function note(kind, value) {
  const line = `${JSON.stringify({ [kind]: value })}\n`;
  if (said.has(line) || (said.size >= MOST_NOTES && kind !== "entered")) return;
  said.add(line);
  writeSync(notes, line);
}

/**
 * A session on its own thread answers at once.
 * @param {string} method @param {object} [request] @returns {any}
 */
function ask(method, request = {}) {
  let answer;
  session.post(method, request, (_, result) => (answer = result));
  return answer;
}

/** @param {string} url @returns {Script} */
function whose(url) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  const below = file.slice(WORK.length);
  if (file === __filename || /\/node_modules\/|\/\.evlock-deps\//.test(file)) return { owner: "system", file };
  if (file.startsWith(WORK) && fs.existsSync(TREE + below)) return { owner: "target", file: below };
  return { owner: /^(\/sandbox\/|\/tmp\/|\[eval\]$|\[stdin\]$|REPL\d+$)/.test(file) ? "report" : "system", file };
}

/** @param {Frame} frame */
const scriptOf = (frame) => scripts.get(frame.location.scriptId) ?? { owner: "system", file: "" };

/** @param {string} name */
function enter(name) {
  hasEntered = true;
  note("entered", name);
}

/**
 * Looks at the functions that have run since the last look.
 * @param {boolean} counts False if only loading ran them.
 */
function look(counts) {
  if (hasEntered) return;
  for (const { url, functions } of ask("Profiler.takePreciseCoverage").result) {
    const { owner, file } = whose(url);
    for (const { functionName, ranges } of counts && owner === "target" ? functions : []) {
      const isWholeFile = !functionName && ranges[0].startOffset === 0;
      if (ranges[0].count > 0 && !isWholeFile) return enter(`${functionName || "a function"} (${file})`);
    }
  }
}

/** @param {Frame} frame */
function isAtThrow({ location: { scriptId, lineNumber, columnNumber } }) {
  const line = ask("Debugger.getScriptSource", { scriptId }).scriptSource.split("\n")[lineNumber] ?? "";
  return line.startsWith("throw", columnNumber);
}

/** @param {import("inspector").Debugger.PausedEventDataType} pause */
function paused({ reason, callFrames, data, hitBreakpoints }) {
  const owner = callFrames.map((frame) => scriptOf(frame).owner).find((owner) => owner !== "system");
  if (hitBreakpoints?.length) {
    look(false);
  } else if (reason !== "exception" && reason !== "promiseRejection") {
    if (thrown && scriptOf(callFrames[0]).owner === "report") note("error", thrown);
    thrown = undefined;
  } else if (owner) {
    const { className, description, uncaught } = /** @type {any} */ (data);
    const inTarget = callFrames.filter((frame) => scriptOf(frame).owner === "target").slice(0, MOST_FRAMES);
    const error = {
      name: /Cannot find (module|package)/.test(description) ? "ImportError" : (className ?? "an error"),
      owner,
      is_deliberate: scriptOf(callFrames[0]).owner !== "system" && isAtThrow(callFrames[0]),
      is_uncaught: Boolean(uncaught),
      places: inTarget.map((frame) => ({ file: scriptOf(frame).file, line: frame.location.lineNumber + 1 })),
    };
    // A module that is missed while others load may be optional; one that a call needs is not.
    const isNeeded = error.name === "ImportError" && loading <= 1;
    if (uncaught || isNeeded || scriptOf(callFrames[0]).owner === "report") return note("error", error);
    // The next pause is in the handler that catches it.
    thrown = error;
    ask("Debugger.stepInto");
  }
}

/** @param {import("inspector").Debugger.ScriptParsedEventDataType} script */
function parsed({ scriptId, url, isModule }) {
  const script = whose(url);
  scripts.set(scriptId, script);
  if (!isModule || script.owner !== "report") return;
  // A module's imports have all run by its first statement.
  const start = { scriptId, lineNumber: 0, columnNumber: 0 };
  const [location] = ask("Debugger.getPossibleBreakpoints", { start, restrictToFunction: true })?.locations ?? [];
  if (location) ask("Debugger.setBreakpoint", { location });
}

function ignoreLoading() {
  const load = Module._load;
  Module._load = function (/** @type {unknown[]} */ ...request) {
    if (request[2]) return load.apply(this, request);
    if (loading++ === 0) look(true);
    try {
      return load.apply(this, request);
    } finally {
      if (--loading === 0) look(false);
    }
  };
}

/**
 * Notes the calls of these functions that the target has no part in.
 * @param {any} library @param {string[]} names @param {(given: any[]) => void} record
 */
function noteOwnCalls(library, names, record) {
  for (const name of names) {
    library[name] = new Proxy(library[name], {
      apply(call, self, given) {
        const files = String(new Error().stack).match(/\/sandbox\/work\/[^:)]+/g) ?? [];
        if (files.every((file) => whose(file).owner !== "target")) record(given);
        return Reflect.apply(call, self, given);
      },
    });
  }
}

/** Notes whether a call into the target puts work off until later. */
function noteDeferring() {
  let looks = 0;
  const hook = require("async_hooks").createHook({
    init(_, type) {
      if (loading || !/^(PROMISE|Timeout|Immediate|Microtask|FSREQ\w+|PROCESSWRAP|TickObject)$/.test(type)) return;
      const stack = String(new Error().stack);
      const files = stack.match(/\/sandbox\/work\/[^:)]+/g) ?? [];
      // Printing queues a callback of its own.
      const isTargets = !stack.includes("node:internal/streams/") && files.some((file) => whose(file).owner === "target");
      if (isTargets) note("deferred", null);
      if (isTargets || ++looks > MOST_LOOKS) hook.disable();
    },
  });
  hook.enable();
}

if (require("worker_threads").isMainThread) {
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => parsed(params));
  session.on("Debugger.paused", ({ params }) => paused(params));
  ask("Debugger.enable");
  ask("Debugger.setPauseOnExceptions", { state: "all" });
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: false });
  const main = whose(fs.existsSync(process.argv[1] ?? "") ? fs.realpathSync(process.argv[1]) : "");
  if (main.owner === "target") enter(main.file);
  ignoreLoading();
  noteDeferring();
  const wrote = (/** @type {any[]} */ [file]) => note("wrote", path.basename(String(file)));
  const ran = (/** @type {any[]} */ [program, words]) =>
    note("ran", [program, ...(Array.isArray(words) ? words : [])].join(" ").slice(0, 400));
  noteOwnCalls(fs, ["writeFileSync", "writeFile", "appendFileSync", "appendFile", "createWriteStream"], wrote);
  noteOwnCalls(fs.promises, ["writeFile", "appendFile"], wrote);
  noteOwnCalls(children, ["exec", "execSync", "execFile", "execFileSync", "spawn", "spawnSync"], ran);
  // A server is killed, and never exits.
  /** @type {NodeJS.Timeout} */
  const timer = setInterval(() => (hasEntered ? clearInterval(timer) : look(true)), 20).unref();
  process.on("exit", () => look(true));
}
