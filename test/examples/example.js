import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { Tray } from '../runtime/harness.js';

/** Runs a built example in a process of its own. A server takes any free port. */
export function runExample(file, { args = [], port = 0, cwd } = {}) {
  const path = fileURLToPath(new URL(`../../packages/examples/dist/${file}`, import.meta.url));
  const child = spawn(process.execPath, [path, ...args], { env: { ...process.env, PORT: port }, cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = new Tray();
  createInterface({ input: child.stdout }).on('line', lines.add);
  const ended = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code], stderr]) => ({ code, stderr }));

  async function printed(start) {
    const outcome = await Promise.race([lines.find((line) => line.startsWith(start)), ended]);
    if (typeof outcome === 'string') return outcome;
    throw new Error(`${file} ended before it printed "${start}": ${outcome.stderr}`);
  }
  return { child, lines, ended, printed };
}

export async function runServer(file) {
  const server = runExample(file);
  return { ...server, url: new URL((await server.printed('Listening on')).split(' ').at(-1)) };
}
