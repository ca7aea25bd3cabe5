// Written by `bmad-plus install --hooks`. Puts the project's memory brief into each OpenCode session.
import { execFile } from "node:child_process"
import { accessSync, constants, statSync } from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"

const isProgram = (path) => {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

// A bare name could run a file of the project: Windows looks there first, and so does a relative PATH entry.
const findTool = () =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, process.platform === "win32" ? "bmad-plus.exe" : "bmad-plus"))
    .find(isProgram)

// What the hook prints. Nothing if it fails or the tool is absent, so that OpenCode goes on as usual.
const runHook = (name, directory, event) =>
  new Promise((resolve) => {
    const tool = findTool()
    if (!tool) return resolve("")
    const options = { cwd: directory, timeout: 10000, windowsHide: true }
    const done = (error, output) => resolve(error ? "" : output.trim())
    const { stdin } = execFile(tool, ["hook", name, "--tool", "opencode"], options, done)
    stdin.on("error", () => {}) // the hook may end before it has read everything
    stdin.end(JSON.stringify({ ...event, cwd: directory }))
  }).catch(() => "")

// The brief goes into every model request, so each session asks once.
const briefs = new Map()

// A subagent runs in a session of its own, which has a parent.
const parents = new Map()
const whoIs = (session) =>
  parents.get(session) ? { parent_id: parents.get(session), agent_id: session } : { session_id: session }

const readBrief = (directory, session, source) =>
  briefs.set(session, runHook("start", directory, { ...whoIs(session), source }))

const briefOf = (directory, session) => {
  if (!briefs.has(session)) readBrief(directory, session, "startup")
  return briefs.get(session)
}

export const BmadPlusMemory = async ({ directory }) => ({
  event: async ({ event }) => {
    if (event.type === "session.created") parents.set(event.properties.info.id, event.properties.info.parentID)
  },
  "experimental.chat.system.transform": async (input, output) => {
    const brief = await briefOf(directory, input.sessionID)
    // It joins the last system message, since some back ends refuse a second one.
    if (brief) output.system.push([...output.system.splice(-1), brief].join("\n\n"))
  },
  "experimental.session.compacting": async (input) => {
    readBrief(directory, input.sessionID, "compact")
  },
})
