/** Steps for the testkit's scripted agent, one a line of the prompt. */
export const script = {
  say: (text: string) => `say: ${text.replaceAll("\n", "\\n")}`,
  /** Asks for permission. */
  run: (command: string) => `run: ${command}`,
  /** Messages that are numbered from 1. */
  flood: (count: number) => `flood: ${count} messages`,
  floodNumbers: (text: string) => Array.from(text.matchAll(/(\d+) \d{19} /g), (match) => Number(match[1])),
  /** Runs the command unasked. */
  shell: (command: string) => `shell: ${command}`,
  write: (path: string, text: string) => `write: ${path} | ${text}`,
  awaitSteering: "hear",
};
