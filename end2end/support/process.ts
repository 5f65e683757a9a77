import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

const root = resolve(import.meta.dirname, "../..");

export function binary(name: string): string {
  return resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug", name);
}

export interface Started {
  /** The part of its output that was waited for. */
  printed: string;
  errors(): string;
  stop(): Promise<void>;
}

/** Starts one of the workspace's binaries with no environment but `HOME` and `PATH`, and waits for it to print `ready`. */
export async function start(name: string, args: string[], home: string, ready: RegExp): Promise<Started> {
  const child = spawn(binary(name), args, { env: { HOME: home, PATH: process.env.PATH } });
  let errors = "";
  child.stderr.on("data", (chunk) => {
    errors += chunk;
  });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
  };
  for await (const line of createInterface({ input: child.stdout })) {
    const printed = ready.exec(line)?.[0];
    if (printed) return { printed, errors: () => errors, stop };
  }
  throw new Error(`${name} ended before it was ready:\n${errors}`);
}
