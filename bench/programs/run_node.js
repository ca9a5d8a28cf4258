// Runs generated Express programs. Their framework and sinks are stubs that only record what they are given.
// Reads a line of JSON for each program, [text, requests], and answers with the distinct texts that its sink got.
"use strict";
const path = require("path").posix;
const readline = require("readline");
const util = require("util");

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

// A guard or a decoder refuses with these errors; any other is a fault of the generator.
function allowRefusal(error) {
  if (!(error instanceof RangeError || error instanceof URIError)) throw error;
}

function response(record) {
  let written = "";
  return {
    send: record,
    redirect: (...values) => record(values.at(-1)),
    write: (text) => (written += text),
    end: (text) => text === undefined || record(written + text),
    sendStatus() {},
    status() {},
    type() {},
  };
}

async function run(text, requests) {
  const got = new Set();
  const record = (value) => void got.add(value);
  let handler;
  const app = { use() {}, post: (route, given) => (handler = given) };
  const modules = {
    child_process: { exec: record, spawn: record },
    "escape-html": (value) => value.replace(/[&<>"']/g, (found) => ENTITIES[found]),
    express: Object.assign(() => app, { urlencoded() {} }),
    fs: { readFile: record, readFileSync: record },
    path: { basename: path.basename, join: path.join },
    pg: {
      Pool: class {
        async query(query) {
          record(query.text ?? query);
        }
      },
    },
    util: { format: util.format },
  };
  const log = (...values) => record(util.format(...values));
  new Function("require", "console", text)((name) => modules[name], { log });
  for (const parameters of requests) {
    try {
      handler({ query: parameters, body: parameters }, response(record));
    } catch (error) {
      allowRefusal(error);
    }
  }
  await new Promise(setImmediate);
  return [...got];
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await run(...JSON.parse(line))));
  }
}

process.on("unhandledRejection", allowRefusal);
main();
