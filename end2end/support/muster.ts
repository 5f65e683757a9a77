import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { binary, type Started, start } from "./process.ts";

export interface Task {
  id: number;
  status: string;
  prompt: string;
  in_folder: boolean;
  start_at: string | null;
  runs: { id: number; last_seq: number; started_at: string | null; finished_at: string | null }[];
}

/** A real server on a throwaway data folder. Tests arrange things through its REST API and act through its pages. */
export class Muster {
  readonly url: string;
  readonly signInLink: string;
  readonly folder: string;
  private readonly token: string;
  private defaults?: Promise<{ project_id: number; agent_id: number }>;

  private constructor(
    readonly home: string,
    private readonly server: Started,
  ) {
    this.signInLink = server.printed;
    this.url = server.printed.replace(/\/login.*/, "");
    this.folder = join(home, "shop");
    mkdirSync(this.folder);
    const create = ["token", "create", "--data-dir", join(home, "data")];
    this.token = execFileSync(binary("muster"), create, { env: { HOME: home }, encoding: "utf8" }).trim();
  }

  static async start(flags: string[]): Promise<Muster> {
    const home = realpathSync(mkdtempSync(join(tmpdir(), "muster-")));
    const args = ["serve", "--listen", "127.0.0.1:0", "--discover-agents", "false", "--data-dir", join(home, "data")];
    return new Muster(home, await start("muster", [...args, ...flags], home, /http\S+\/login\S+/));
  }

  /** Posts `body`, or gets if there is none. */
  async api<T = { id: number }>(path: string, body?: object): Promise<T> {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${this.token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    expect(response.ok, `${path}: ${text}`).toBe(true);
    return JSON.parse(text || "null");
  }

  addProject(fields: object = {}) {
    return this.api("/projects", { name: "shop", path: this.folder, ...fields });
  }

  addAgent(fields: object = {}) {
    return this.api("/agents", { name: "Builder", backend: "claude", command: binary("scripted-agent"), ...fields });
  }

  /** One project and one scripted agent, made once. */
  furnish(project: object = {}) {
    this.defaults ??= (async () => ({
      project_id: (await this.addProject({ max_runs: 4, ...project })).id,
      agent_id: (await this.addAgent()).id,
    }))();
    return this.defaults;
  }

  async addTask(prompt: string, fields: object = {}): Promise<number> {
    return (await this.api("/tasks", { ...(await this.furnish()), prompt, ...fields })).id;
  }

  task(id: number) {
    return this.api<Task>(`/tasks/${id}`);
  }

  async finishedTask(prompt: string, fields: object = {}): Promise<number> {
    const id = await this.addTask(prompt, fields);
    await expect.poll(async () => (await this.task(id)).runs[0]?.finished_at, { timeout: 120_000 }).toBeTruthy();
    return id;
  }

  async taskInReview(prompt: string, fields: object = {}): Promise<number> {
    const id = await this.addTask(prompt, fields);
    await expect.poll(async () => (await this.task(id)).status, { timeout: 120_000 }).toBe("review");
    return id;
  }

  async openRequests(): Promise<number> {
    return (await this.api<{ items: unknown[] }>("/requests")).items.length;
  }

  /** Agents outlive the server by design, so they are stopped first. */
  async stop() {
    const tasks = async () => (await this.api<{ items: Task[] }>("/tasks?limit=1000")).items;
    for (const status of ["queued", "running"]) {
      for (const task of (await tasks()).filter((task) => task.status === status)) {
        // It may finish by itself in between; the wait below is what counts.
        await this.api(`/tasks/${task.id}/cancel`, {}).catch(() => {});
      }
    }
    const live = async () => (await tasks()).flatMap((task) => task.runs).filter((r) => r.started_at && !r.finished_at);
    await expect.poll(live).toEqual([]);
    await this.server.stop();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
    expect(this.server.errors()).not.toMatch(/panicked|ERROR/);
  }
}
