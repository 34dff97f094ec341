// Stands in for opencode: loads the installed plugin, and calls one of its hooks for each line of input.
import { readFileSync } from "node:fs"
import { createInterface } from "node:readline"

const source = readFileSync(".opencode/plugins/sprag.js", "utf8")
const { Sprag } = await import(`data:text/javascript,${encodeURIComponent(source)}`)

let seen
const client = {
  tui: { showToast: async ({ body }) => (seen.toast = body.message) },
  session: {
    get: async ({ path }) => ({ data: { parentID: path.id.match(/^child-of-(.*)/)?.[1] } }),
    promptAsync: async ({ body }) => (seen.prompt = body.parts[0].text),
  },
}
const hooks = await Sprag({ client, directory: process.cwd() })

for await (const line of createInterface({ input: process.stdin })) {
  const { hook, input, output } = JSON.parse(line)
  seen = { output }
  await hooks[hook](input, output).catch((error) => (seen.error = error.message))
  console.log(JSON.stringify(seen))
}
