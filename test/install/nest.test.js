import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { createProject, root } from './project.js';

const example = join(root, 'packages/examples/nest');

test("the NestJS example's actors use a service of their own thread and one of the main thread", async () => {
  const { corecast: _, ...packages } = JSON.parse(readFileSync(join(example, 'package.json'), 'utf8')).dependencies;
  const project = await createProject('nest', { packages });
  for (const path of ['src', 'tsconfig.json']) project.copy(join(example, path), path);
  await project.run('tsc');

  const server = spawn(process.execPath, ['dist/main.js'], { cwd: project.path(), env: { ...process.env, PORT: '0' } });
  onTestFinished(() => server.kill('SIGKILL'));
  const [errors, closed] = [text(server.stderr), once(server, 'close')];
  const failed = closed.then(async () => [`The server has ended: ${await errors}`]);
  const [line] = await Promise.race([once(createInterface(server.stdout), 'line'), failed]);
  expect(line).toMatch(/^Listening on /);
  const get = (path) => fetch(new URL(path, line.split(' ').at(-1)));

  const quote = await (await get('/quotes/tea/3')).json();
  expect(quote).toMatchObject({ item: 'tea', cents: 900 });
  expect(quote.threadId).toBeGreaterThan(0);
  expect((await get('/quotes/milk/1')).status).toBe(404);
  expect(await (await get('/quotes')).json()).toEqual([quote]);

  server.kill('SIGTERM');
  await closed;
  expect(await errors).toBe('');
});
