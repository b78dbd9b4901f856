const WATCHED = new Set(["bash", "edit", "write", "apply_patch"])
const FORMATS = { "/messages": "anthropic", "/chat/completions": "openai", "/responses": "responses" }
const MARK = "x-ctxmode-history"

// No hook sees a request's body. So `chat.headers` marks each request, and this finds it on its way out.
const shortenMarkedRequests = () => {
  const original = globalThis.fetch
  const replacement = async (resource, options) => {
    const headers = new Headers(options?.headers)
    if (!headers.has(MARK)) return original(resource, options)
    const { directory, session } = JSON.parse(decodeURIComponent(headers.get(MARK)))
    headers.delete(MARK)
    const body = await shortenedBody(resource, options.body, directory, session).catch(() => undefined)
    if (body) headers.delete("content-length")
    return original(resource, { ...options, headers, body: body ?? options.body })
  }
  globalThis.fetch = Object.assign(replacement, original)
}

const shortenedBody = async (resource, body, directory, session) => {
  const { pathname } = new URL(resource.url ?? resource)
  const format = Object.entries(FORMATS).find(([ending]) => pathname.endsWith(ending))?.[1]
  if (!format) return undefined
  const request = await shortened(directory, { format, session, request: JSON.parse(body) })
  return request && JSON.stringify(request)
}

if (HISTORY && !isOff()) shortenMarkedRequests()

export const Ctxmode = async ({ directory }) => {
  if (isOff()) return {}
  const briefs = new Map()
  const models = new Map()
  const rules = {}

  const send = async (event, session, details = {}) => {
    const common = { hook_event_name: event, session_id: session, cwd: directory, model: models.get(session) }
    return (await hook({ ...common, ...details })).text
  }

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
    "chat.headers": async ({ sessionID, agent }, { headers }) => {
      // A title and a summary are each asked for once, with no tools to read a handle.
      if (!HISTORY || ["title", "compaction"].includes(agent)) return
      headers[MARK] = encodeURIComponent(JSON.stringify({ directory, session: sessionID }))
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
