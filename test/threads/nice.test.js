import { existsSync, readFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { expect, test } from 'vitest';
import { ownSystem } from '../fixtures/system.js';

const FUNCTIONS = new URL('./fixtures/leaker.js', import.meta.url);
const isLinux = process.platform === 'linux';
const hasAutogroups = existsSync('/proc/self/autogroup');
const own = getPriority();
const nice = Math.min(19, own + 5);

test("a dispatcher's threads and task threads get its priority on Linux, and no other thread does", async () => {
  const { system, logs } = await ownSystem(`left.nice = ${nice}`);
  const refs = [
    system.pool(FUNCTIONS, { dispatcher: 'left' }),
    system.tasks(FUNCTIONS, { dispatcher: 'left' }),
    system.pool(FUNCTIONS, { dispatcher: 'right' }),
  ];
  const expected = isLinux ? nice : own;
  expect(await Promise.all(refs.map((ref) => ref.ask.priority()))).toEqual([expected, expected, own]);
  expect([getPriority(), logs.items]).toEqual([own, []]);
});

test('every thread of a process gets it', async () => {
  const { system } = await ownSystem(`left { isolation = process, nice = ${nice} }`);
  const pool = system.pool(FUNCTIONS, { dispatcher: 'left' });
  const priorities = isLinux ? await pool.ask.priorities() : [await pool.ask.priority()];
  expect([new Set(priorities), getPriority()]).toEqual([new Set([nice]), own]);
});

test.runIf(hasAutogroups)("so does a process's session, and not the parent's", async () => {
  // The file is empty for a process that shares the session of init, as this one may.
  const groupOf = (pid) => readFileSync(`/proc/${pid}/autogroup`, 'utf8');
  const before = groupOf('self');
  const { system } = await ownSystem(`left { isolation = process, nice = ${nice} }`);
  await system.pool(FUNCTIONS, { dispatcher: 'left' }).ask.priority();
  const { pid } = (await system.stats()).threads.find(({ dispatcher }) => dispatcher === 'left');
  await expect.poll(() => groupOf(pid), { timeout: 30_000 }).toMatch(` nice ${nice}\n`);
  expect(groupOf('self')).toBe(before);
});

test('a priority that needs privileges is either set or a warning, and the work is done', async () => {
  const { system, logs } = await ownSystem('left { isolation = process, nice = -20 }');
  const priority = await system.pool(FUNCTIONS, { dispatcher: 'left' }).ask.priority();
  if (priority === -20) expect(logs.items).toEqual([]);
  else
    expect(await logs.find()).toMatchObject({ level: 'warn', message: expect.stringContaining('nice = -20 has no') });
});
