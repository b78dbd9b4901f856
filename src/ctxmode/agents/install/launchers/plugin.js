// Written by `ctxmode install @HOST@`; `ctxmode uninstall @HOST@` removes it.
// Whatever goes wrong here, the agent carries on as it would without ctxmode.
import { execFile, spawn } from "node:child_process"
import { createInterface } from "node:readline"

const server = @SERVER@
const HISTORY = @HISTORY@
const HOOK_MILLISECONDS = 10_000
const WINDOW_MILLISECONDS = 30_000
const MOST_FAILURES = 3 // in a row. After that, every request would only wait for the next

const isOff = () => !["", "0"].includes(process.env.CTXMODE_OFF ?? "")
const words = (...command) => [...server.args.slice(0, -1), ...command]
const environment = () => ({ ...process.env, ...server.env })

// The hook's answer to an event. It is empty if there is none.
const hook = (event) =>
  new Promise((resolve) => {
    const options = { env: environment(), timeout: HOOK_MILLISECONDS, killSignal: "SIGKILL" }
    const done = (error, answer) => resolve(error ? "" : answer)
    const child = execFile(server.command, words("hook", "@HOST@"), options, done)
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })
    .then(JSON.parse)
    .catch(() => ({}))

// One `ctxmode window`, which answers lines in order, and ends when its input closes with this process.
class WindowProcess {
  waiting = []
  hasEnded = false

  constructor(cwd) {
    this.child = spawn(server.command, words("window"), { cwd, env: environment(), stdio: ["pipe", "pipe", "ignore"] })
    this.child.on("error", () => this.end()).on("close", () => this.end())
    this.child.stdin.on("error", () => this.end())
    createInterface({ input: this.child.stdout }).on("line", (line) => this.waiting.shift()?.(line))
    for (const handle of [this.child, this.child.stdin, this.child.stdout]) handle.unref?.()
  }

  async answer(line) {
    const timer = setTimeout(() => this.end(), WINDOW_MILLISECONDS)
    const answered = new Promise((resolve) => this.waiting.push(resolve))
    this.child.stdin.write(`${line}\n`)
    return answered.finally(() => clearTimeout(timer))
  }

  end() {
    this.hasEnded = true
    this.child.kill("SIGKILL")
    for (const resolve of this.waiting.splice(0)) resolve("{}")
  }
}

const windowProcesses = new Map()
let failures = 0

// Half an emoji, as a cut output may end with, is not valid JSON to every reader.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value)

// The request with its old history retired, or undefined if it should go as it is.
const shortened = async (cwd, { format, session, request }) => {
  if (failures >= MOST_FAILURES) return undefined
  try {
    if (windowProcesses.get(cwd)?.hasEnded ?? true) windowProcesses.set(cwd, new WindowProcess(cwd))
    const line = JSON.stringify({ format, session, request }, wellFormed)
    const child = windowProcesses.get(cwd)
    const answer = await child.answer(line)
    failures = child.hasEnded ? failures + 1 : 0
    return JSON.parse(answer).request
  } catch {
    return undefined
  }
}

