const WATCHED = /^(bash|powershell|edit|write|mcp__(?!ctxmode__).*)$/
const FORMATS = {
  "anthropic-messages": "anthropic",
  "openai-completions": "openai",
  "openai-responses": "responses",
  "azure-openai-responses": "responses",
  "openai-codex-responses": "responses",
}

export default function (pi) {
  if (isOff()) return

  const send = (name, context, details) => {
    const session = context.sessionManager.getSessionId()
    return hook({ hook_event_name: name, session_id: session, cwd: context.cwd, model: context.model?.id, ...details })
  }

  const brief = async (context, source) => {
    const { hookSpecificOutput } = await send("SessionStart", context, { source })
    const content = hookSpecificOutput?.additionalContext
    if (content) pi.sendMessage({ customType: "ctxmode", content, display: false }, { triggerTurn: false })
  }

  // Direct, because a handle must be readable from the first request on.
  pi.registerMcpServer?.("ctxmode", { ...server, exposure: "direct" })

  pi.on("session_start", async ({ reason }, context) => {
    if (reason === "reload") return
    const isResumed = context.sessionManager.getBranch().some((entry) => entry.message?.role === "user")
    await brief(context, isResumed ? "resume" : "startup")
  })
  pi.on("session_compact", (_, context) => brief(context, "compact"))

  pi.on("input", async ({ text, source }, context) => {
    if (source !== "extension") await send("UserPromptSubmit", context, { prompt: text })
  })

  pi.on("tool_result", async (result, context) => {
    if (!WATCHED.test(result.toolName)) return
    const { text } = await send("tool", context, result)
    if (text) return { content: [{ type: "text", text }] }
  })

  pi.on("agent_end", async ({ messages }, context) => {
    const blocks = messages.findLast(({ role }) => role === "assistant")?.content ?? []
    const texts = blocks.filter(({ type }) => type === "text").map(({ text }) => text)
    await send("Stop", context, { last_assistant_message: texts.join("\n") })
  })

  if (!HISTORY) return
  pi.on("before_provider_request", ({ payload }, context) => {
    const format = FORMATS[context.model?.api]
    const session = context.sessionManager.getSessionId()
    if (format) return shortened(context.cwd, { format, session, request: payload })
  })
}
