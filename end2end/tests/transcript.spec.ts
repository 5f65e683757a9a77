import type { Page } from "@playwright/test";
import { script } from "../support/script.ts";
import { type App, expect, test } from "../support/test.ts";

function domNodes(page: Page) {
  return page.evaluate(() => {
    const walker = document.createTreeWalker(document);
    let count = 0;
    while (walker.nextNode()) count++;
    return count;
  });
}

/** The numbers of the flood's lines that are in the page, which must count up by one. */
async function shownLines(app: App): Promise<number[]> {
  const text = (await app.transcript.locator(".prose").allTextContents()).join("\n");
  const numbers = script.floodNumbers(text);
  expect(numbers).toEqual(numbers.map((_, index) => (numbers[0] ?? 0) + index));
  return numbers;
}

test("a 50,000-event run opens at its end, and all of it is in reach", async ({ app, page, muster }) => {
  const id = await muster.finishedTask(script.flood(50_000));
  await app.open(`/tasks/${id}`);
  const tail = await shownLines(app);
  expect(tail.at(-1)).toBe(50_000);
  expect(await domNodes(page)).toBeLessThan(3000);

  let first = tail[0] ?? 0;
  for (let step = 0; step < 4; step++) {
    await app.transcript.evaluate((scroller) => scroller.scrollTo(0, -scroller.scrollHeight));
    await expect.poll(async () => (await shownLines(app))[0]).toBeLessThan(first);
    // The reader's place is kept as earlier lines arrive above it.
    await expect(app.transcript.getByText(new RegExp(`^${first} `))).toBeInViewport();
    first = (await shownLines(app))[0] ?? 0;
  }
  expect(await domNodes(page)).toBeLessThan(3000);

  await app.button("Jump to the start").dispatchEvent("click");
  await expect.poll(async () => (await shownLines(app))[0]).toBe(1);
  await expect(app.transcript.locator(".prose").first()).toBeInViewport();
  const last = (await shownLines(app)).at(-1) ?? 0;
  await app.transcript.evaluate((scroller) => scroller.scrollTo(0, 0));
  await expect.poll(async () => (await shownLines(app)).at(-1)).toBeGreaterThan(last);
  await app.button("Jump to the end").click();
  await expect.poll(async () => (await shownLines(app)).at(-1)).toBe(50_000);

  await app.link("Runs 1").click();
  await app.link(/raw events/).click();
  await app.field("Go to event number").fill("25000");
  await app.button("Go").click();
  await expect(page.locator("summary code").first()).toHaveText("25000");
});

test("the transcript follows its end until the reader scrolls up", async ({ app, page, muster }) => {
  const id = await muster.addTask([script.flood(60), script.run("make"), script.flood(3000)].join("\n"));
  await app.open(`/tasks/${id}`);
  await expect(app.button("Allow")).toBeInViewport();
  const reading = app.transcript.locator(".prose").nth(20);
  await reading.scrollIntoViewIfNeeded();
  await expect(app.button("Jump to the end")).toBeVisible();
  const [text, place] = [await reading.textContent(), await reading.boundingBox()];

  await app.button("Allow").dispatchEvent("click");
  await expect(app.status).toHaveText("Done");
  await expect(app.button("Show later")).toBeAttached();
  await expect(reading).toHaveText(text ?? "");
  expect(Math.abs(((await reading.boundingBox())?.y ?? 0) - (place?.y ?? 0))).toBeLessThan(2);

  await app.button("Jump to the end").click();
  await expect(app.button("Jump to the end")).toHaveCount(0);
  await app.followUp(script.flood(2000));
  await expect.poll(async () => script.floodNumbers((await app.transcript.textContent()) ?? "").at(-1)).toBe(2000);
  await expect(app.transcript.locator(".prose").last()).toBeInViewport();
  expect(await domNodes(page)).toBeLessThan(3000);
});

test("a phone that sleeps through 500 events and a request misses nothing", async ({ app, page, muster }) => {
  let asleep = false;
  let cut = async () => {};
  const received: number[] = [];
  await page.routeWebSocket(/\/live$/, async (socket) => {
    if (asleep) return socket.close();
    cut = () => socket.close();
    socket.connectToServer().onMessage((message) => {
      if (asleep) return;
      received.push(...(JSON.parse(String(message)).events?.events ?? []).map(({ seq }: { seq: number }) => seq));
      socket.send(message);
    });
  });
  await page.setViewportSize({ width: 390, height: 800 });
  const steps = [script.run("first"), script.flood(500), script.run("second"), script.say("Awake again.")];
  const id = await muster.addTask(steps.join("\n"));
  await app.open(`/tasks/${id}`);
  await expect(app.button("Allow")).toBeVisible();
  await app.field("Follow-up").fill("Half typed");

  asleep = true;
  await cut();
  await expect(page.getByText("Connection lost")).toBeVisible();
  const open = async () => (await muster.api<{ items: { id: number }[] }>("/requests")).items[0]?.id ?? 0;
  const first = await open();
  await muster.api(`/requests/${first}/answer`, { decision: "allow" });
  await expect.poll(open).toBeGreaterThan(first);

  asleep = false;
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange", { bubbles: true })));
  await expect(page.getByText("Connection lost")).toHaveCount(0);
  await expect.poll(async () => (await shownLines(app)).at(-1)).toBe(500);
  await page
    .getByRole("group")
    .filter({ hasText: "second" })
    .getByRole("button", { name: "Allow", exact: true })
    .click();
  await expect(app.transcript.locator(".prose").last()).toHaveText("Awake again.");
  await expect(app.field("Follow-up")).toHaveValue("Half typed");
  expect(received.length).toBeGreaterThan(500);
  expect(received).toEqual(received.map((_, index) => (received[0] ?? 0) + index));
});

test("Markdown is rendered and code highlighted, on arrival and after a reload", async ({ app, muster }) => {
  const reply =
    '## Result\n\n- **one**\n- [two](https://example.test)\n\n|a|b|\n|-|-|\n|1||\n\n```toml\nname = "shop"\n```';
  const id = await muster.addTask("Wait", { backlog: true });
  await app.open(`/tasks/${id}`);
  await app.button("Run now").click();
  await expect(app.status).toHaveText("Done");
  await app.followUp(script.say(reply));
  for (const next of [() => app.reload(), async () => {}]) {
    await expect(app.transcript.getByRole("heading")).toHaveText("Result");
    await expect(app.transcript.getByRole("cell")).toHaveText(["1", ""]);
    await expect(app.link("two")).toHaveAttribute("href", "https://example.test");
    await expect(app.transcript.locator('[data-syntax="string"]')).toHaveText('"shop"');
    await next();
  }
});

test("a message joins a running turn, and one that is not delivered can be withdrawn", async ({ app, muster }) => {
  const waiting = await muster.addTask("Later", { backlog: true });
  await app.open(`/tasks/${waiting}`);
  await app.field("Follow-up").fill("未");
  await app.field("Follow-up").dispatchEvent("keydown", { key: "Enter", isComposing: true, bubbles: true });
  await app.followUp("Second thoughts");
  await expect(app.transcript.getByText("Not delivered yet")).toHaveCount(1);
  await app.button("Withdraw").click();
  await expect(app.transcript).toHaveText("Later");

  const running = await muster.addTask(script.awaitSteering);
  await app.open(`/tasks/${running}`);
  await expect(app.status).toHaveText("Running");
  await app.followUp("Use the other table");
  await expect(app.status).toHaveText("Done");
  await expect(app.transcript.getByText("Not delivered yet")).toHaveCount(0);
  await expect(app.transcript.locator(".bubble").last()).toHaveText("Use the other table");
  await expect(app.link("Runs 1")).toBeVisible();
  await expect(app.page.locator("[data-turning]")).toHaveCount(0);
});

test("floods of tool calls, streamed pieces and code all stay under 3,000 nodes", async ({ app, page, muster }) => {
  const code = script.say(`\`\`\`json\n${'{"a": [1, 2, true], "b": "c"}\n'.repeat(8)}\`\`\``);
  for (const prompt of ["flood: 3000 tools", "flood: 3000 deltas", Array(60).fill(code).join("\n")]) {
    await app.open(`/tasks/${await muster.finishedTask(prompt)}`);
    await expect(app.button("Show earlier")).toBeAttached();
    await expect(app.transcript.locator(".prose pre:not(:has([data-syntax]))")).toHaveCount(0);
    expect(await domNodes(page), prompt.slice(0, 20)).toBeLessThan(3000);
  }
});

test("a text that was cut short can be read whole", async ({ app, page, muster }) => {
  const command = `echo ${"x".repeat(40_000)} the-end`;
  const id = await muster.addTask(script.run(command));
  await app.open(`/tasks/${id}`);
  await app.button("Deny").click();
  await expect(app.status).toHaveText("Done");
  await app.transcript.locator("summary").first().click();
  await app.link(/See all of it/).click();
  await expect(page.locator("pre").last()).toContainText("x the-end");
});
