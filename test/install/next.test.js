/** Builds a Next.js application as the manual says, and serves it from its standalone folder. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { createFolder, createProject } from './project.js';

test('a route and a page share actors and tasks', async () => {
  const project = await createProject('next', {
    files: new URL('next', import.meta.url),
    packages: { next: '16.5.3', react: '19.3.1', 'react-dom': '19.3.1' },
  });
  await project.run('next', ['build', '--webpack'], { env: { NEXT_TELEMETRY_DISABLED: '1' } });
  const folder = createFolder('next-standalone');
  folder.copy(project.path('.next/standalone'));

  const url = await serve(folder);
  const get = (path) => fetch(url + path);
  expect(await (await get('/count')).json()).toEqual({ count: 1, isOnWorker: true, doubled: 42 });
  expect(await (await get('/')).text()).toContain('Visit 2');
  expect(await (await get('/count')).json()).toMatchObject({ count: 3 });
});

async function serve(folder) {
  const port = await freePort();
  const server = spawn(process.execPath, ['server.js'], {
    cwd: folder.path(),
    env: { HOSTNAME: '127.0.0.1', PORT: port, NEXT_TELEMETRY_DISABLED: '1' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => server.kill('SIGKILL'));
  for await (const line of createInterface(server.stdout)) {
    if (line.includes('Ready')) return `http://127.0.0.1:${port}`;
  }
  throw new Error('The server ended before it was ready');
}

/** Next.js takes port 0 to mean its default. */
async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
