// Written by `sprag install opencode`, which replaces any change to this file.
// It passes each event of a session to Sprag's hook, and does what the reply says.
import { execFile } from "node:child_process"

const COMMAND = []

export const Sprag = async ({ client, directory }) => {
  // By session id: a promise of the session that the user talks to, with what is known of its turn.
  const sessions = new Map()
  // By the id of an unfinished call: the id of the model's response that made it.
  const batches = new Map()

  const notify = (message) => client.tui?.showToast({ body: { message, variant: "warning" } }).catch(() => {})

  // A hook that cannot run must block a call, unless it is only there to record.
  const failure = (error, stderr) => {
    const reason = `sprag: the hook failed: ${stderr || error.message}. Ask the user to run \`sprag doctor\`.`
    return COMMAND.includes("--shadow") ? { systemMessage: reason } : { deny: reason, systemMessage: reason }
  }

  const run = (payload) =>
    new Promise((resolve) => {
      const done = (error, stdout, stderr) => {
        try {
          resolve(error ? failure(error, stderr) : JSON.parse(stdout))
        } catch (unreadable) {
          resolve(failure(unreadable))
        }
      }
      const child = execFile(COMMAND[0], COMMAND.slice(1), { cwd: directory, maxBuffer: 64 << 20 }, done)
      child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
    })

  // opencode does not wait for `event`, so a session's reports are queued to keep their order.
  const report = (session, name, fields) =>
    (session.queue = session.queue.then(async () => {
      const reply = await run({ hook_event_name: name, session_id: session.id, cwd: directory, ...fields }).catch(failure)
      if (reply.systemMessage) notify(reply.systemMessage)
      return reply
    }))

  // A subagent has a session of its own. Its calls belong to the session at the top.
  const begin = async (id) => {
    const found = await client.session.get({ path: { id } }).catch(() => undefined)
    if (found?.data?.parentID) return sessionOf(found.data.parentID)
    const session = { id, queue: Promise.resolve(), said: "", isWorking: false }
    session.brief = (await report(session, "session.created", {})).brief
    return session
  }

  const sessionOf = (id) => {
    if (!sessions.has(id)) sessions.set(id, begin(id))
    return sessions.get(id)
  }

  const stop = async (session) => {
    session.isWorking = false
    const { sendBack } = await report(session, "session.idle", { last_assistant_message: session.said })
    if (!sendBack) return
    const body = { ...session.speaker, parts: [{ type: "text", text: sendBack }] }
    await client.session.promptAsync({ path: { id: session.id }, body }).catch((error) => notify(`${sendBack}\n${error}`))
  }

  return {
    "chat.message": async ({ sessionID, agent, model }, { parts }) => {
      const session = await sessionOf(sessionID)
      if (session.id !== sessionID) return
      Object.assign(session, { speaker: { agent, model }, said: "", isWorking: true })
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      await report(session, "chat.message", { prompt: typed.map((part) => part.text).join("\n") })
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const brief = sessionID && (await sessionOf(sessionID)).brief
      if (brief) system.push(brief)
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const call = { tool_name: tool, tool_input: args ?? {}, tool_use_id: callID, batch: batches.get(callID) }
      const { deny } = await report(await sessionOf(sessionID), "tool.execute.before", call)
      if (deny) throw new Error(deny)
    },

    // An MCP tool's result has `content` and `isError`, and any other has `output` and `metadata`.
    "tool.execute.after": async ({ tool, sessionID, callID }, result) => {
      const { output, metadata, content, isError } = result ?? {}
      const tool_response = { output, exit: metadata?.exit, content, isError }
      const returned = { tool_name: tool, tool_use_id: callID, tool_response }
      const { brief } = await report(await sessionOf(sessionID), "tool.execute.after", returned)
      if (brief && typeof output === "string") result.output += `\n\n${brief}`
      else if (brief) content?.push?.({ type: "text", text: brief })
    },

    // A terminal that the user opens in opencode belongs to no session.
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.SPRAG_ROLE = "proposer"
    },

    event: async ({ event: { type, properties } }) => {
      const { part, error } = properties ?? {}
      if (part?.type === "tool") {
        if (["pending", "running"].includes(part.state?.status)) batches.set(part.callID, part.messageID)
        else batches.delete(part.callID)
      }
      const id = part?.sessionID ?? properties?.sessionID
      const session = await sessions.get(id)
      if (!session) return
      if (part?.type === "tool" && part.state?.status === "error") {
        await report(session, "tool.error", { tool_use_id: part.callID, error: part.state.error })
      } else if (session.id !== id) {
        return
      } else if (part?.type === "text" && part.time?.end) {
        session.said = part.text
      } else if (type === "session.error" && error?.name === "MessageAbortedError") {
        // The user broke the turn off, so the agent must not be sent back.
        session.isWorking = false
      } else if (type === "session.idle" && session.isWorking) {
        await stop(session)
      }
    },
  }
}
