// Written by `bmad-plus install --hooks`. Puts the project's memory brief into each OpenCode session.
import { execFile } from "node:child_process"

export const BmadPlusMemory = async ({ directory }) => {
  // The transform runs for every model request, so each session asks once.
  const briefs = new Map()
  const readBrief = () =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: 10000 }
      const done = (error, output) => resolve(error ? "" : output.trim())
      execFile("bmad-plus", ["hook", "start", "--tool", "opencode"], options, done).stdin?.end()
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
