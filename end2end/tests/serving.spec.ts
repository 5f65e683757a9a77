import { script } from "../support/script.ts";
import { expect, PNG, test } from "../support/test.ts";

test("HTML, script links and remote images stay text, wherever they are put", async ({ app, page, muster }) => {
  const hostile = '</textarea></title></script><!--<img src=x onerror="alert(1)"><b id=injected>';
  const output = `a ${hostile} [link](javascript:alert(1)) ![pixel](https://example.test/pixel.png)`;
  const project = await muster.addProject({ name: hostile, path: muster.home });
  const agent = await muster.addAgent({ name: hostile, description: hostile, role: hostile });
  const fields = { title: hostile, tags: ["<b id=injected>"], project_id: project.id, agent_id: agent.id };
  const id = await muster.addTask([script.say(output), script.run(hostile)].join("\n"), fields);
  await expect.poll(() => muster.openRequests()).toBe(1);
  const foreign: string[] = [];
  page.on("request", (request) => {
    if (!request.url().startsWith(muster.url)) foreign.push(request.url());
  });

  const search = `/search?q=${encodeURIComponent(hostile)}`;
  for (const path of ["/", "/inbox", "/agents", `/projects/${project.id}`, search, `/tasks/${id}`]) {
    await app.open(path);
    await expect(page.locator("main"), path).toContainText(hostile);
    await expect(page.locator("#injected, img, a[href^=javascript]"), path).toHaveCount(0);
  }
  await expect(page).toHaveTitle(`(1) ${hostile} · Muster`);
  await expect(app.transcript.locator(".prose")).toContainText(hostile);
  await app.open(`/agents/${agent.id}`);
  await expect(app.field("Role")).toHaveValue(hostile);
  await expect(page.locator("#injected, img")).toHaveCount(0);
  expect(await (await app.open(`/tasks/${id}`))?.text()).toContain("<title>(1) &lt;/textarea>&lt;/title>");
  expect(foreign).toEqual([]);
});

test("pages and server functions answer with the right status and a strict policy", async ({ app, page, muster }) => {
  app.expectRefusal(404);
  for (const path of ["/nowhere", "/tasks/999", "/tasks/x", "/agents/999"]) {
    const response = await app.open(path);
    expect(response?.status(), path).toBe(404);
    expect(response?.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'nonce-/);
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Not found");
  }

  await muster.furnish();
  await app.open("/?new");
  await app.field("Prompt").fill("Short");
  const sent = page.waitForRequest(/create_task/);
  await app.button("Save to backlog").click();
  const [url, body] = [(await sent).url(), (await sent).postDataJSON()];
  const post = async (data: object) =>
    (await page.request.post(url, { data, headers: { origin: muster.url } })).status();
  // Escaped, this prompt is twice as large as its limit.
  expect(await post({ input: { ...body.input, prompt: '"'.repeat(2 << 20) } })).toBe(200);
  expect(await post({ input: { ...body.input, prompt: "x".repeat((16 << 20) + 1) } })).toBe(413);
  expect(await post({ nonsense: true })).toBe(400);
});

test("signing out leads to a page that says how to sign in", async ({ app, page, muster }) => {
  app.expectRefusal(401);
  await app.open("/settings");
  await app.button("Sign out").click();
  await expect(page.getByText("muster login-link", { exact: true })).toBeVisible();
  expect((await page.goto(muster.signInLink))?.status()).toBe(401);
  await expect(page.getByRole("heading")).toHaveText("Sign in with a link");
});

test.describe("under a base path", () => {
  test.use({ flags: ["--base-path", "/agents", "--scripted"] });

  test("links, assets, uploads and live updates stay inside it", async ({ app, page, muster }) => {
    const outside: string[] = [];
    page.on("request", (request) => {
      if (!request.url().startsWith(muster.url)) outside.push(request.url());
    });
    await muster.furnish();
    await app.open("");
    await expect(page.getByText("Scripted model")).toBeVisible();
    await app.link("Agents").click();
    await expect(page).toHaveURL(`${muster.url}/agents`);
    await app.link("Board").click();
    await app.link("New task").click();
    await app.field("Prompt").fill(script.run("make"));
    await app.dialog.locator("[type=file]").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: PNG });
    await expect(app.dialog.getByRole("img")).toHaveJSProperty("naturalWidth", 1);
    await app.button("Start task").click();
    await app.titlesIn("Running").click();
    await expect(page).toHaveURL(`${muster.url}/tasks/1`);
    await app.reload();
    await app.button("Allow").click();
    await expect(app.status).toHaveText("Done");

    await app.open("/");
    const links = await page.locator("a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
    expect(links.filter((href) => !href?.startsWith("/agents/"))).toEqual([]);
    expect(outside).toEqual([]);
  });
});
