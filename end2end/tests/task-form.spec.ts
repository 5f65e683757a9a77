import { expect, PNG, test } from "../support/test.ts";

test("a blank prompt is refused at its field, and a draft survives a reload", async ({ app, page, muster }) => {
  await muster.furnish();
  await app.open("/inbox");
  await page.keyboard.press("n");
  await expect(app.field("Prompt")).toBeFocused();
  await page.getByText("Title, tags and start time").click();
  await app.field("Title").fill("Kept title");
  await app.field("Prompt").fill("  ");
  app.expectRefusal(400);
  await app.button("Start task").click();
  await app.expectErrorAt("Prompt", /\w/);
  await expect(app.field("Title")).toHaveValue("Kept title");

  await app.field("Prompt").fill("Half a thought");
  await app.reload();
  await expect(app.field("Prompt")).toHaveValue("Half a thought");
  await app.button("Save to backlog").click();
  await expect(app.dialog).toHaveCount(0);
  await page.keyboard.press("n");
  await expect(app.field("Prompt")).toHaveValue("");
  await page.keyboard.press("Escape");
  await app.link("Board").click();
  await expect(app.titlesIn("Backlog")).toHaveText(["Kept title"]);
});

test("an agent brings its home project, and the choice is remembered", async ({ app, page, muster }) => {
  await muster.furnish();
  const home = await muster.addProject({ name: "wiki", path: muster.home });
  const writer = await muster.addAgent({ name: "Writer", home_project_id: home.id });
  await app.open("/?new");
  await app.field("Agent").selectOption(String(writer.id));
  await expect(app.field("Project")).toHaveValue(String(home.id));
  await app.field("Prompt").fill("Write");
  await app.button("Save to backlog").click();
  await expect(app.dialog).toHaveCount(0);
  await page.keyboard.press("n");
  await expect(app.field("Agent")).toHaveValue(String(writer.id));
});

test("images are attached, pasted and dropped, and bad ones are refused", async ({ app, page, muster }) => {
  await muster.furnish();
  await app.open("/?new");
  await app.field("Prompt").fill("Match these");
  const attach = (name: string, buffer: Buffer) =>
    app.dialog.locator("[type=file]").setInputFiles({ name, mimeType: "image/png", buffer });

  await attach("huge.png", Buffer.alloc(11 << 20));
  await expect(page.getByRole("alert")).toHaveText(/huge.png.*10 MiB/);
  app.expectRefusal(400);
  await attach("text.png", Buffer.from("not an image"));
  await expect(page.getByRole("alert")).toHaveText(/text.png/);

  await attach("one.png", PNG);
  await app.field("Prompt").evaluate((field, bytes) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "more.png", { type: "image/png" }));
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData: data, bubbles: true }));
    field.dispatchEvent(new DragEvent("drop", { dataTransfer: data, bubbles: true }));
  }, Array.from(PNG));
  await expect(app.dialog.getByRole("img")).toHaveCount(3);
  await app.button("Remove image 1").click();
  await app.button("Save to backlog").click();
  await app.link("Match these").click();
  await expect(app.transcript.getByRole("img")).toHaveCount(2);
  await expect(app.transcript.getByRole("img").last()).toHaveJSProperty("naturalWidth", 1);
});

test("a task is edited, forked and deleted", async ({ app, page, muster }) => {
  const id = await muster.addTask("First wording", { backlog: true, title: "Original" });
  await app.open(`/tasks/${id}`);
  await app.pick("Task actions", "Edit");
  await app.field("Prompt").fill("Second wording");
  await app.field("Tags").fill("Bug, billing");
  await app.button("Save").click();
  await expect(app.transcript).toHaveText("Second wording");
  await expect(page.getByRole("complementary").locator(".tag")).toHaveText(["bug", "billing"]);

  await app.pick("Task actions", "Fork");
  await expect(app.field("Prompt")).toHaveValue("Second wording");
  await app.button("Save to backlog").click();
  await app.pick("Task actions", "Delete");
  await app.dialog.getByRole("button", { name: "Delete" }).click();
  await expect(app.titlesIn("Backlog")).toHaveText(["Second wording"]);
});

test.describe("far from UTC", () => {
  test.use({ timezoneId: "Asia/Tokyo", locale: "en-GB" });

  test("a start time is read and shown in the viewer's zone", async ({ app, page, muster }) => {
    await muster.furnish();
    await app.open("/?new");
    await app.field("Prompt").fill("Later");
    await page.getByText("Title, tags and start time").click();
    await app.field("Start time").fill("2099-03-01T09:30");
    await app.button("Schedule task").click();
    await expect(app.card("Later")).toContainText(/Starts in \d+ d/);
    expect((await muster.task(1)).start_at).toBe("2099-03-01T00:30:00Z");
    await app.open("/tasks/1");
    await expect(page.getByRole("complementary")).toContainText("1 Mar 2099, 09:30");
    await app.button("Run now").click();
    await expect(app.status).toHaveText("Done");
  });
});
