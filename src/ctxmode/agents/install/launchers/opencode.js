// Written by `ctxmode install opencode`; `ctxmode uninstall opencode` removes it.
// Whatever goes wrong here, OpenCode carries on as it would without ctxmode.
import { execFile } from "node:child_process"

const server = @SERVER@
const WATCHED = new Set(["bash", "edit", "write", "apply_patch"])

export const Ctxmode = async ({ directory }) => {
  if (!["", "0"].includes(process.env.CTXMODE_OFF ?? "")) return {}
  const briefs = new Map()
  const models = new Map()
  const rules = {}

  const send = (event, session, details = {}) =>
    new Promise((resolve) => {
      const words = [...server.args.slice(0, -1), "hook", "opencode"]
      const options = { env: { ...process.env, ...server.env }, timeout: 10_000, killSignal: "SIGKILL" }
      const hook = execFile(server.command, words, options, (error, answer) => resolve(error ? "" : answer))
      hook.stdin.on("error", () => {})
      const common = { hook_event_name: event, session_id: session, cwd: directory, model: models.get(session) }
      hook.stdin.end(JSON.stringify({ ...common, ...details }))
    })
      .then((answer) => JSON.parse(answer).text)
      .catch(() => undefined)

  return {
    config: async (config) => {
      rules.CTXMODE_OPENCODE_PERMISSION = JSON.stringify(config.permission ?? {})
      const environment = { ...server.env, ...rules }
      const ctxmode = { type: "local", command: [server.command, ...server.args], environment }
      config.mcp = { ctxmode, ...config.mcp }
    },
    "shell.env": async (_, { env }) => void Object.assign(env, rules),
    "chat.message": async ({ sessionID }, { message, parts }) => {
      models.set(sessionID, message.model?.modelID)
      if (!briefs.has(sessionID)) briefs.set(sessionID, await send("start", sessionID))
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      await send("request", sessionID, { text: typed.map((part) => part.text).join("\n") })
    },
    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      if (!output || !(WATCHED.has(tool) || output.content) || tool.startsWith("ctxmode_")) return
      const text = await send("tool", sessionID, { tool, input: args, output })
      if (text && output.content) output.content = [{ type: "text", text }]
      else if (text) output.output = text
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      briefs.set(sessionID, await send("start", sessionID))
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (briefs.get(sessionID)) system.push(briefs.get(sessionID))
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") await send("finish", event.properties.sessionID)
    },
  }
}
