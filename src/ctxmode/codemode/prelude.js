// The globals of a script. `host(kind, number, json)` is its only way out; worker.py names the kinds.
(() => {
  "use strict";
  const { host, mayHoldBigInteger, BigInt, Error, Promise, eval: evaluate } = globalThis;
  const { stringify, parse: parseRounding, rawJSON } = JSON;
  delete globalThis.host;
  delete globalThis.mayHoldBigInteger;
  // The engine calls every source <input>, so a script starts at a line that nothing else reaches.
  const FIRST_LINE = 1000;
  const LONG = 2000, DEEPEST = 200;
  const pending = new Map(), longIntegers = new Map(), unawaited = [];
  let calls = 0, running, failure, lastLine = 1;

  // A rounded id names another record, and a BigInt would refuse `nanoseconds / 1e6`. This is a number in
  // arithmetic, and all its digits elsewhere. `+` can mean either, so there it is a BigInt, which never rounds.
  class LongInteger extends Number {
    constructor(digits) { super(digits).digits = digits; }
    toString(radix) { return BigInt(this.digits).toString(radix); }
    toJSON() { return rawJSON(this.digits); }
    [Symbol.toPrimitive](hint) { return { number: Number, string: String, default: BigInt }[hint](this.digits); }
  }
  function keepingDigits(_, value, { source }) {
    if (typeof value !== "number" || Number.isSafeInteger(value) || !/^-?\d+$/.test(source)) return value;
    if (!longIntegers.has(source)) longIntegers.set(source, new LongInteger(source)); // one each, for ===
    return longIntegers.get(source);
  }
  function parse(given, reviver) {
    const text = `${given}`;
    if (text.length < 16 || !mayHoldBigInteger(text.toWellFormed())) return parseRounding(text, reviver);
    if (typeof reviver !== "function") return parseRounding(text, keepingDigits);
    return parseRounding(text, function (key, value, context) {
      return reviver.call(this, key, keepingDigits(key, value, context), context);
    });
  }
  JSON.parse = parse;
  globalThis.BigInt = new Proxy(BigInt, {
    apply: (_, __, [value]) => BigInt(value instanceof LongInteger ? value.digits : value),
  });

  const define = (target, name, value) =>
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  // Otherwise a BigInt is refused, and a Map or Set silently becomes {}.
  define(BigInt.prototype, "toJSON", function () { return rawJSON(String(this)); });
  define(Map.prototype, "toJSON", function () { return Object.fromEntries(this); });
  define(Set.prototype, "toJSON", function () { return [...this]; });

  function ask(name, ...args) {
    const [ok, value] = parseRounding(host("Q", 0, stringify([name, args])));
    if (!ok) throw new Error(value);
    return value;
  }

  function call(name, args) {
    const error = new Error(); // made now, while the stack holds the script's line
    return new Promise((resolve, reject) => {
      host("C", ++calls, stringify([name, args]));
      pending.set(calls, { resolve, reject, error, name });
    });
  }

  function settle(number, kind, value) {
    const { resolve, reject, error, name } = pending.get(number);
    pending.delete(number);
    if (kind === "error") reject(Object.assign(error, { message: value, tool: name }));
    else resolve(kind === "json" ? parse(value) : value);
  }

  const isImage = (value) =>
    typeof value === "string"
      ? value.length > 64 && /^data:image\/(png|jpeg|gif|webp);base64,[\w+/]+=*$/.test(value)
      : value?.type === "image" && typeof value.data === "string" && !/svg|bmp|tiff|icon/.test(value.mimeType);

  function image(value) {
    const many = Array.isArray(value) ? value : (value?.images ?? value?.output ?? value?.content);
    if (Array.isArray(many) && many.some(isImage)) {
      const paths = many.filter(isImage).map(image);
      return paths.length === 1 ? paths[0] : paths;
    }
    return ask("image", value?.data ?? value?.image_url?.url ?? value?.image_url ?? value);
  }

  // With what lies behind it: the reasons of Promise.any, or a cause.
  function spellError(error) {
    const behind = error instanceof AggregateError ? error.errors : "cause" in error ? [error.cause] : [];
    const reasons = behind.slice(0, 5).map((one) => (isData(one) ? json(one) : String(one)));
    return reasons.length ? `${error} (${reasons.join("; ")})` : String(error);
  }

  function json(value) {
    const parents = [];
    return stringify(value, function (key, one) {
      if (isImage(one)) return `[image: ${image(one)}]`;
      if (typeof one !== "object" || one === null) return one;
      if (one instanceof Error) return spellError(one);
      if (one instanceof RegExp) return String(one);
      if (one instanceof Promise) return "[Promise: await it]";
      while (parents.length && parents.at(-1).shown !== this) parents.pop();
      if (parents.length > DEEPEST) throw new RangeError(`Output is limited to ${DEEPEST} levels of nesting.`);
      const given = this[key];
      if (parents.some((parent) => parent.given === given)) return "[circular]";
      parents.push({ given, shown: one });
      return one;
    });
  }

  // A long array or object gets a line for each member, so that a cut falls between members.
  function spread(spelt, depth = 2) {
    if (spelt.length <= LONG || !depth || !"[{".includes(spelt[0])) return spelt;
    const value = parse(spelt), member = (one) => spread(stringify(one), depth - 1);
    return Array.isArray(value)
      ? `[\n${value.map(member).join(",\n")}\n]`
      : `{\n${Object.entries(value).map(([key, one]) => `${stringify(key)}:${member(one)}`).join(",\n")}\n}`;
  }

  const isData = (value) => typeof value === "object" && !(value instanceof Error);
  function show(value) {
    if (isImage(value)) return `[image: ${image(value)}]`;
    return isData(value) ? spread(json(value) ?? "null") : value instanceof Error ? spellError(value) : String(value);
  }
  const print = (...values) => void host("T", 0, stringify(values.map(show).join(" ")));

  function finish(value) {
    const isJson =
      (isData(value) && !isImage(value)) || ["boolean", "bigint"].includes(typeof value) || Number.isFinite(value);
    if (value !== undefined) host("T", isJson ? 2 : 1, stringify(show(value)));
    host("D", 0, "");
  }

  function fail(error) {
    failure = error;
    host("F", 0, "");
  }

  // The engine tells nobody of a rejection that nothing awaits, so dropped promises are handed in here:
  // by forEach, and as `$watch` by the statements that source.py marks.
  function watch(promise) {
    if (promise instanceof Promise) unawaited.push(promise.catch(fail));
  }
  const AsyncFunction = (async () => {}).constructor;
  for (const { prototype } of [Array, Map, Set]) {
    const { forEach } = prototype;
    define(prototype, "forEach", function (visit, self) {
      forEach.call(this, visit instanceof AsyncFunction ? (...args) => watch(visit.apply(self, args)) : visit, self);
    });
  }

  // A script that returns nothing ends when the functions that it started do. A lone one gives its value.
  async function outcome(returned) {
    if (returned !== undefined) return returned;
    for (const promise of unawaited) await promise;
    return unawaited.length === 1 ? unawaited[0] : undefined;
  }

  function start(code) {
    lastLine = code.split("\n").length;
    try {
      running = evaluate(`${"\n".repeat(FIRST_LINE)}(async function ($watch) {${code}\n})`)(watch);
      running.then(outcome).then(finish).catch(fail);
    } catch (error) {
      fail(error);
    }
  }

  // With no memory left, the engine drops the job that would have reported the failure.
  const recheck = () => void running.catch(fail);

  function explain(unhandled) {
    let message = unhandled, stack = unhandled ?? "";
    try {
      message = unhandled?.split("\n")[0] ?? show(failure);
      if (failure instanceof Error) {
        stack = String(failure.stack);
        if (failure.tool) message = `${failure.tool}: ${failure.message}`;
      }
    } catch {
      message = "It threw a value that cannot be shown.";
    }
    const lines = [...stack.matchAll(/<input>:(\d+)/g)].map((found) => found[1] - FIRST_LINE);
    return stringify([message, Math.min(lines.find((line) => line > 0) ?? 0, lastLine)]);
  }

  const names = () => ask("ALL_TOOLS").map((tool) => tool.name);
  const toolNamed = (name) =>
    typeof name === "string" && name !== "then" && name !== "toJSON" ? (...args) => call(name, args) : undefined;
  const model = (name) => (...args) =>
    call(name, [args.length > 1 ? { ...args[1], ...args[2], model: args[0] } : args[0]]).catch((error) => (
      { answers: {}, output: [], stopReason: "error", errorMessage: error.message }
    ));
  const available = async (type) => ask("models", type);

  // Look-ups answer at once, yet scripts also chain on them as on promises.
  const chainable = (target, copy) =>
    define(target, "then", function (...handlers) { return Promise.resolve(copy(this)).then(...handlers); });
  chainable(String.prototype, String);

  Object.defineProperty(globalThis, "ALL_TOOLS", { get: () => ask("ALL_TOOLS") });
  Object.assign(globalThis, {
    tools: new Proxy({}, {
      get: (_, name) => toolNamed(name),
      has: (_, name) => names().includes(name),
      ownKeys: names,
      getOwnPropertyDescriptor: (_, name) => ({ value: toolNamed(name), enumerable: true, configurable: true }),
    }),
    models: {
      classify: model("models.classify"),
      generateImages: model("models.generateImages"),
      getModelsOfType: available,
      getAvailableOfType: available,
      getModelOfType: async (type, provider, id) => ({ type, provider, id }),
    },
    console: new Proxy({ assert: (holds, ...values) => void (holds || print("Assertion failed:", ...values)) }, {
      get: (own, name) => own[name] ?? (/^(then|toJSON)$/.test(String(name)) ? undefined : print),
    }),
    text: print,
    image,
    exit: () => host("X", 0, ""),
    store(key, value) {
      const spelt = stringify(value);
      if (spelt === undefined && value !== undefined) throw new TypeError("store keeps only JSON values.");
      ask("store", key, spelt);
    },
    load(key) {
      const spelt = ask("load", key);
      return spelt === null ? undefined : parse(spelt);
    },
    searchTools: (query, options) =>
      chainable(ask("searchTools", query, options?.limit ?? 5, options?.namespace ?? ""), Array.from),
    describeTool: (name) => ask("describeTool", name?.name ?? name),
    describeNamespace: (name) => ask("describeNamespace", name),
  });
  return (number) => [start, settle, explain, recheck][number];
})()
