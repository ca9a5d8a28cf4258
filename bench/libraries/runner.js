// Calls JavaScript's functions for ../libraries.py.
const fs = require("node:fs");
const path = require("node:path");

const texts = fs.readFileSync(0, "utf8").split("\n").slice(0, -1).map((line) => Buffer.from(line, "hex").toString());

// Gives the function and its version. No server is asked for: a connection is made from its prototype.
function find(name) {
  if (name in globalThis) return [globalThis[name], `Node.js ${process.versions.node}`];
  const [library, ...members] = name.replace(/^_\./, "lodash.").split(".");
  const manifest = path.join(process.env.NODE_PATH, library, "package.json");
  const label = fs.existsSync(manifest) ? `${library} ${require(manifest).version}` : `Node.js ${process.versions.node}`;
  let owner;
  let value = require(members[0] === "promise" ? `${library}/${members.shift()}` : library);
  for (const member of members) {
    owner = value;
    if (member === "createPool" || (member === "createConnection" && library === "mysql")) {
      value = owner[member]({});
    } else if (member === "createConnection") {
      const plain = Object.assign(Object.create(require(library).Connection.prototype), { config: {} });
      value = owner.PromiseConnection ? Object.assign(Object.create(owner.PromiseConnection.prototype), { connection: plain }) : plain;
    } else {
      value = owner[member];
    }
  }
  return [value.bind(owner), label];
}

for (const name of process.argv.slice(2)) {
  let call, label;
  try {
    [call, label] = find(name);
  } catch {
    continue;
  }
  const results = texts.map((text) => {
    try {
      const value = call(text);
      // `net.isIP` gives a number.
      return Buffer.from(String(typeof value === "number" ? value !== 0 : value)).toString("hex");
    } catch {
      return "!";
    }
  });
  console.log([name, label, ...results].join("\t"));
}
