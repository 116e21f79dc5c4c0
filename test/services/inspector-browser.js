import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
/** Without them Chromium calls home. */
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).flatMap((directory) => NAMES.map((name) => join(directory, name)));
  const path = process.env.CHROMIUM || onPath.find(existsSync);
  if (path === undefined) throw new Error('Chromium is not on PATH. Install it, or set CHROMIUM to its path');
  return path;
}

/**
 * One browser for a file. Returns the function that opens a page, which fails its test if it requests anything from
 * another origin or, unless errors are expected, logs one.
 */
export function browser() {
  let running;
  beforeAll(async () => {
    running = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
  });
  afterAll(() => running?.close());

  return async (url, { expectsErrors = false, ...options } = {}) => {
    const page = await running.newPage(options);
    const complaints = [];
    page.setDefaultTimeout(50_000);
    page.on('request', (request) => new URL(request.url()).origin === url || complaints.push(request.url()));
    page.on('console', (message) => expectsErrors || complaints.push(message.text()));
    page.on('pageerror', (error) => complaints.push(error.stack));
    onTestFinished(async () => {
      await page.close();
      expect(complaints).toEqual([]);
    });
    await page.goto(url);
    await page.locator('#threads').waitFor();
    return page;
  };
}

/** Waits until an element has the text, and returns all of its text. */
export function textOf(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().textContent();
}
