import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runExample } from '../../examples/fixtures/run-example.js';

test('the orders run on three members, and outlast two of them', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'corecast-orders-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const { lines, ended } = runExample('orders-cluster/main.js', { cwd });
  const { code, stderr } = await ended;
  expect(code, stderr).toBe(0);
  expect(lines.items).toEqual([
    expect.stringMatching(/^30 orders are created\. Shards: one \d+, three \d+, two \d+$/),
    expect.stringMatching(/^They are paid while member one leaves\. Shards: three \d+, two \d+$/),
    'All are shipped, though member two was killed. Shards: three 1024',
  ]);
  expect(stderr).toContain('The member two is lost');
}, 120_000);
