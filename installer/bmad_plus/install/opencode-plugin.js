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

export const BmadPlusMemory = async ({ directory }) => {
  // The transform runs for every model request, so each session asks once.
  const briefs = new Map()
  const readBrief = () =>
    new Promise((resolve) => {
      const tool = findTool()
      if (!tool) return resolve("")
      const options = { cwd: directory, timeout: 10000 }
      const done = (error, output) => resolve(error ? "" : output.trim())
      execFile(tool, ["hook", "start", "--tool", "opencode"], options, done).stdin?.end()
    }).catch(() => "")

  return {
    "experimental.chat.system.transform": async (input, output) => {
      if (!briefs.has(input.sessionID)) briefs.set(input.sessionID, readBrief())
      const brief = await briefs.get(input.sessionID)
      if (brief) output.system.push(brief)
    },
    "experimental.session.compacting": async (input) => {
      briefs.delete(input.sessionID)
    },
  }
}
