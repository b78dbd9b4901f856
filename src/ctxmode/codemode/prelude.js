// The globals of a script. `host(kind, number, json)` is its only way out.
(() => {
  "use strict";
  const { host, mayHoldLongInteger, BigInt, Error, Promise, eval: evaluate } = globalThis;
  const { stringify, parse: parseRounding, rawJSON } = JSON;
  const { then } = Promise.prototype;
  delete globalThis.host;
  delete globalThis.mayHoldLongInteger;

  // The kinds of frame, as in worker.py.
  const CALL = "C";
  const OUTPUT = "T";
  const QUESTION = "Q";
  const RETURNED = "N";
  const DONE = "D";
  const FAILED = "F";
  const EXIT = "X";
  // The kinds of output, as in execution.py.
  const PRINTED = 0;
  const RETURNED_STRING = 1;
  const RETURNED_JSON = 2;

  // The engine calls every source <input>, so a script starts at a line that nothing else reaches.
  const FIRST_LINE = 1000;
  const LONG_INTEGER_DIGITS = 16;
  const LONGEST_LINE = 2000;
  const SPREAD_LEVELS = 2;
  const DEEPEST = 200;
  const MOST_REASONS = 5;
  const SHORTEST_IMAGE = 64;
  const TOOLS_FOUND = 5;

  function define(target, name, value) {
    return Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }

  // ---- Values

  // A rounded id names another record, and a BigInt would refuse `nanoseconds / 1e6`. This is a number in
  // arithmetic, and all its digits elsewhere. `+` can mean either, so there it is a BigInt, which never rounds.
  class LongInteger extends Number {
    constructor(digits) {
      super(digits);
      this.digits = digits;
    }
    toString(radix) {
      return BigInt(this.digits).toString(radix);
    }
    toJSON() {
      return rawJSON(this.digits);
    }
    [Symbol.toPrimitive](hint) {
      if (hint === "number") return Number(this.digits);
      if (hint === "string") return this.digits;
      return BigInt(this.digits);
    }
  }
  const longIntegers = new Map(); // one object for each, so that === holds

  function keepDigits(key, value, { source }) {
    const wasRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
    if (!wasRounded) return value;
    if (!longIntegers.has(source)) longIntegers.set(source, new LongInteger(source));
    return longIntegers.get(source);
  }

  function parse(json, reviver) {
    const text = `${json}`;
    if (text.length < LONG_INTEGER_DIGITS || !mayHoldLongInteger(text.toWellFormed())) {
      return parseRounding(text, reviver);
    }
    if (typeof reviver !== "function") return parseRounding(text, keepDigits);
    return parseRounding(text, function (key, value, context) {
      return reviver.call(this, key, keepDigits(key, value, context), context);
    });
  }

  JSON.parse = parse;
  globalThis.BigInt = new Proxy(BigInt, {
    apply: (target, self, [value]) => BigInt(value instanceof LongInteger ? value.digits : value),
  });
  // Otherwise a BigInt is refused, and a Map or Set silently becomes {}.
  define(BigInt.prototype, "toJSON", function () { return rawJSON(String(this)); });
  define(Map.prototype, "toJSON", function () { return Object.fromEntries(this); });
  define(Set.prototype, "toJSON", function () { return [...this]; });

  // ---- Dropped promises

  // The engine tells nobody of a rejection that nothing handles. So each new promise is entered here, with
  // its outcome, and leaves once something handles it.
  const dropped = new Map();

  // Whatever handles a promise, `await` included, first reads its constructor.
  Object.defineProperty(Promise.prototype, "constructor", {
    get() {
      dropped.delete(this);
      return Promise;
    },
    set(value) {
      define(this, "constructor", value);
    },
  });

  function track(promise, { givesValue = false } = {}) {
    const outcome = { state: "pending", givesValue };
    then.call(
      promise,
      (value) => Object.assign(outcome, { state: "fulfilled", value }),
      (value) => Object.assign(outcome, { state: "rejected", value }),
    );
    dropped.set(promise, outcome);
    return promise;
  }

  function droppedIn(state) {
    return [...dropped.values()].find((outcome) => outcome.state === state);
  }

  const isNative = (value) => typeof value === "function" && `${value}`.includes("[native code]");
  define(Promise.prototype, "then", function (onFulfilled, onRejected) {
    const next = then.call(this, onFulfilled, onRejected);
    // The engine calls this too, to pass an outcome on to another promise.
    return isNative(onRejected) ? next : track(next);
  });

  function trackResultsOf(owner, name) {
    const original = owner[name];
    define(owner, name, function (...args) {
      return track(original.apply(this, args));
    });
  }
  trackResultsOf(Promise.prototype, "finally");
  for (const name of ["all", "allSettled", "any", "race", "reject", "try"]) trackResultsOf(Promise, name);
  trackResultsOf(Array, "fromAsync");

  // ---- Calls to the host

  const pendingCalls = new Map();
  let callCount = 0;

  function ask(name, ...args) {
    const [ok, value] = parseRounding(host(QUESTION, 0, stringify([name, args])));
    if (!ok) throw new Error(value);
    return value;
  }

  function call(name, args) {
    const error = new Error(); // made now, while the stack holds the script's line
    const outcome = { state: "pending" }; // `settle` fills it in, which is quicker than `track`
    const { promise, resolve, reject } = Promise.withResolvers();
    try {
      callCount += 1;
      host(CALL, callCount, stringify([name, args]));
    } catch (unsendable) {
      return Promise.reject(unsendable);
    }
    pendingCalls.set(callCount, { resolve, reject, error, name, outcome });
    dropped.set(promise, outcome);
    return promise;
  }

  function settle(number, kind, value) {
    const { resolve, reject, error, name, outcome } = pendingCalls.get(number);
    pendingCalls.delete(number);
    if (kind === "error") {
      outcome.state = "rejected";
      outcome.value = Object.assign(error, { message: value, tool: name });
      reject(error);
    } else {
      outcome.state = "fulfilled";
      resolve(kind === "json" ? parse(value) : value);
    }
  }

  // ---- Output

  const DATA_URL = /^data:image\/(png|jpeg|gif|webp);base64,[\w+/]+=*$/;
  const UNSUPPORTED_IMAGE = /svg|bmp|tiff|icon/;

  function isImage(value) {
    if (typeof value === "string") return value.length > SHORTEST_IMAGE && DATA_URL.test(value);
    return value?.type === "image" && typeof value.data === "string" && !UNSUPPORTED_IMAGE.test(value.mimeType);
  }

  const isData = (value) => typeof value === "object" && !(value instanceof Error);

  function image(value) {
    const parts = Array.isArray(value) ? value : (value?.images ?? value?.output ?? value?.content);
    if (Array.isArray(parts) && parts.some(isImage)) {
      const paths = parts.filter(isImage).map(image);
      return paths.length === 1 ? paths[0] : paths;
    }
    return ask("image", value?.data ?? value?.image_url?.url ?? value?.image_url ?? value);
  }

  // With what lies behind it: the reasons of Promise.any, or a cause.
  function showError(error) {
    let causes = [];
    if (error instanceof AggregateError) causes = error.errors.slice(0, MOST_REASONS);
    else if ("cause" in error) causes = [error.cause];
    if (!causes.length) return String(error);
    const reasons = causes.map((cause) => (isData(cause) ? toJson(cause) : String(cause)));
    return `${error} (${reasons.join("; ")})`;
  }

  function toJson(root) {
    const ancestors = []; // each as it was given, and as its `toJSON` made it
    return stringify(root, function (key, value) {
      if (isImage(value)) return `[image: ${image(value)}]`;
      if (typeof value !== "object" || value === null) return value;
      if (value instanceof Error) return showError(value);
      if (value instanceof RegExp) return String(value);
      if (value instanceof Promise) return "[Promise: await it]";

      while (ancestors.length && ancestors.at(-1).converted !== this) ancestors.pop();
      if (ancestors.length > DEEPEST) throw new RangeError(`Output is limited to ${DEEPEST} levels of nesting.`);
      const original = this[key];
      if (ancestors.some((ancestor) => ancestor.original === original)) return "[circular]";
      ancestors.push({ original, converted: value });
      return value;
    });
  }

  // A long array or object gets a line for each member, so that a cut falls between members.
  function spread(json, levels = SPREAD_LEVELS) {
    if (json.length <= LONGEST_LINE || !levels || !"[{".includes(json[0])) return json;
    const value = parse(json);
    const spreadMember = (member) => spread(stringify(member), levels - 1);
    if (Array.isArray(value)) return `[\n${value.map(spreadMember).join(",\n")}\n]`;
    const members = Object.entries(value).map(([key, member]) => `${stringify(key)}:${spreadMember(member)}`);
    return `{\n${members.join(",\n")}\n}`;
  }

  function show(value) {
    if (isImage(value)) return `[image: ${image(value)}]`;
    if (value instanceof Error) return showError(value);
    if (isData(value)) return spread(toJson(value) ?? "null");
    return String(value);
  }

  function print(...values) {
    host(OUTPUT, PRINTED, stringify(values.map(show).join(" ")));
  }

  function printReturned(value) {
    if (value === undefined) return;
    const isScalar = typeof value === "boolean" || typeof value === "bigint" || Number.isFinite(value);
    const isJson = isScalar || (isData(value) && !isImage(value));
    host(OUTPUT, isJson ? RETURNED_JSON : RETURNED_STRING, stringify(show(value)));
  }

  // ---- Starting and ending

  let main; // the promise of the script's own function
  let returned; // {value}, once it has returned
  let failure;
  let lastLine = 1;

  function fail(error) {
    failure = error;
    host(FAILED, 0, "");
  }

  function noteReturn(value) {
    returned = { value };
    host(RETURNED, 0, "");
  }

  function start(code) {
    lastLine = code.split("\n").length;
    try {
      // script.py passes to `$track` the promises of async functions and of `new Promise`.
      const script = evaluate(`${"\n".repeat(FIRST_LINE)}(async function ($track) {${code}\n})`);
      main = script((promise) => track(promise, { givesValue: true }));
      then.call(main, noteReturn, fail);
    } catch (error) {
      fail(error);
    }
  }

  // A script that returns nothing gives the value of a lone function that it started, such as `main();`.
  function finalValue() {
    if (returned.value !== undefined || dropped.size !== 1) return returned.value;
    const [lone] = dropped.values();
    return lone.givesValue && lone.state === "fulfilled" ? lone.value : undefined;
  }

  // Called when no job is left, and the script has either returned or has no call to wait for.
  function conclude() {
    const rejection = droppedIn("rejected");
    if (!returned) {
      // It is stuck. With no memory left, the engine drops the job that would have reported the failure.
      if (rejection) fail(rejection.value);
      else then.call(main, undefined, fail);
      return;
    }
    const isStillWorking = returned.value === undefined && pendingCalls.size && droppedIn("pending");
    if (isStillWorking && !rejection) return;
    try {
      printReturned(finalValue());
      if (rejection) fail(rejection.value);
      else host(DONE, 0, "");
    } catch (error) {
      fail(error);
    }
  }

  function exit() {
    const rejection = droppedIn("rejected");
    if (rejection) print("[Not awaited]", rejection.value);
    host(EXIT, 0, "");
  }

  function failureMessage() {
    if (failure instanceof Error && failure.tool) return `${failure.tool}: ${failure.message}`;
    return show(failure);
  }

  // The message and the line of what ended the script. `engineError` is one that no script could catch.
  function explain(engineError) {
    let message;
    let stack = engineError ?? "";
    try {
      message = engineError?.split("\n")[0] ?? failureMessage();
      if (failure instanceof Error) stack = String(failure.stack);
    } catch {
      message = "It threw a value that cannot be shown.";
    }
    const lines = [...stack.matchAll(/<input>:(\d+)/g)].map((found) => found[1] - FIRST_LINE);
    const scriptLine = lines.find((line) => line > 0) ?? 0;
    return stringify([message, Math.min(scriptLine, lastLine)]);
  }

  // ---- The globals

  // `await` and `JSON.stringify` look these up on any object.
  const isProbe = (name) => typeof name !== "string" || name === "then" || name === "toJSON";
  const toolNames = () => ask("ALL_TOOLS").map((tool) => tool.name);

  function toolNamed(name) {
    return isProbe(name) ? undefined : (...args) => call(name, args);
  }

  const tools = new Proxy({}, {
    get: (target, name) => toolNamed(name),
    has: (target, name) => toolNames().includes(name),
    ownKeys: toolNames,
    getOwnPropertyDescriptor: (target, name) => ({ value: toolNamed(name), enumerable: true, configurable: true }),
  });

  // It takes (request) or (model, request, options), and gives an error as a result.
  function modelFunction(name) {
    return async (...args) => {
      const [model, request, options] = args;
      try {
        return await call(name, [args.length > 1 ? { ...request, ...options, model } : args[0]]);
      } catch (error) {
        return { answers: {}, output: [], stopReason: "error", errorMessage: error.message };
      }
    };
  }

  const availableModels = async (type) => ask("models", type);
  const models = {
    classify: modelFunction("models.classify"),
    generateImages: modelFunction("models.generateImages"),
    getModelsOfType: availableModels,
    getAvailableOfType: availableModels,
    getModelOfType: async (type, provider, id) => ({ type, provider, id }),
  };

  function assert(holds, ...values) {
    if (!holds) print("Assertion failed:", ...values);
  }
  const console = new Proxy({ assert }, {
    get: (target, name) => target[name] ?? (isProbe(name) ? undefined : print),
  });

  function store(key, value) {
    const json = stringify(value);
    if (json === undefined && value !== undefined) throw new TypeError("store keeps only JSON values.");
    ask("store", key, json);
  }

  function load(key) {
    const json = ask("load", key);
    return json === null ? undefined : parse(json);
  }

  // Look-ups answer at once, yet scripts also chain on them as on promises.
  function chainable(target, copy) {
    return define(target, "then", function (...handlers) {
      return Promise.resolve(copy(this)).then(...handlers);
    });
  }
  chainable(String.prototype, String);

  function searchTools(query, options) {
    const found = ask("searchTools", query, options?.limit ?? TOOLS_FOUND, options?.namespace ?? "");
    return chainable(found, Array.from);
  }

  Object.defineProperty(globalThis, "ALL_TOOLS", { get: () => ask("ALL_TOOLS") });
  Object.assign(globalThis, {
    tools,
    models,
    console,
    text: print,
    image,
    exit,
    store,
    load,
    searchTools,
    describeTool: (name) => ask("describeTool", name?.name ?? name),
    describeNamespace: (name) => ask("describeNamespace", name),
  });

  const exported = { start, settle, conclude, explain };
  return (name) => exported[name];
})()
