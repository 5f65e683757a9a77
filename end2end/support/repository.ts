import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A real repository on `main`, driven as a person would and apart from the machine's own git settings. */
export class Repository {
  constructor(readonly folder: string) {
    this.git("init", "--quiet", "--initial-branch=main");
    this.git("config", "user.name", "Test");
    this.git("config", "user.email", "test@example.com");
    this.commit({ "poem.txt": "one\ntwo\nthree\n" });
  }

  git(...args: string[]): string {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
    return execFileSync("git", args, { cwd: this.folder, env, encoding: "utf8" }).trimEnd();
  }

  write(name: string, text: string) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), text);
  }

  commit(files: Record<string, string>) {
    for (const [name, text] of Object.entries(files)) this.write(name, text);
    this.git("add", "--all");
    this.git("commit", "--quiet", "--message", "A person's commit");
  }
}
