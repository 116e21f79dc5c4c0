import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { IN_PROCESSES, onThreads } from '../fixtures/isolation.js';
import { runProgram, threadsOnly } from '../fixtures/system.js';

const run = (scenario, place) => runProgram('threads/programs/prints.js', scenario, place).ended;

describe.each(['actor', ...onThreads('task', 'nested')])('the output of an %s', (place) => {
  test('comes before what follows its answer', async () => {
    expect(await run('asks', place)).toMatchObject({ code: 0, stdout: 'a\nb\nanswered\n'.repeat(50) });
  });

  test('is whole if it then hangs', async () => {
    expect(await run('hangs', place)).toMatchObject({ code: 0, stdout: 'a\nb\nc\nd\n', stderr: 'x\ny\n' });
  });

  test('is whole if its thread then dies', async () => {
    expect(await run('exits', place)).toMatchObject({ code: 0, stdout: 'a\nb\nc\nd\nlost\n', stderr: 'x\ny\n' });
  });
});

describe("actors' output", () => {
  threadsOnly.test('is whole if the main thread exits without returning to its event loop', async () => {
    expect(await run('main exits', 'actor')).toMatchObject({ code: 0, stdout: 'a\nb\nc\nd\n', stderr: 'x\ny\n' });
  });

  test('keeps the order of the messages between their threads', async () => {
    const { stdout } = await run('counts', 'actor');
    expect(stdout).toBe(Array.from({ length: 500 }, (_, number) => `${number}\n`).join(''));
  });

  test('has no torn line, even if lines are longer than a pipe holds', async () => {
    const lines = (await run('long', 'actor')).stdout.trimEnd().split('\n');
    const letters = lines.map((line) => (line === line[0].repeat(100_000) ? line[0] : '?'));
    expect(letters.sort().join('')).toBe(['a', 'b', 'm'].map((letter) => letter.repeat(20)).join(''));
  });

  threadsOnly.test('takes bounded memory in a flood, and every line and callback comes', async () => {
    const { stdout, stderr } = await run('floods', 'actor');
    expect(stdout.trimEnd().split('\n').map(Number)).toEqual(Array.from({ length: 1000 }, (_, line) => line));
    const { mostKept, mostAhead } = JSON.parse(stderr);
    expect(mostKept).toBeLessThan(100_000);
    expect(mostAhead).toBeLessThan(10_000_000);
  });

  threadsOnly.test('goes on while the main thread is blocked', async () => {
    expect(await run('floods a blocked main thread', 'actor')).toMatchObject({ code: 0, stderr: 'x\ny\n' });
  });

  test('does not end the process when its reader has gone', async () => {
    const { child, ended } = runProgram('threads/programs/prints.js', 'has no reader', 'actor');
    await once(child.stderr, 'data');
    await once(child.stdout.destroy(), 'close');
    child.stdin.end();
    expect(await ended).toMatchObject({ code: 0, stderr: 'started\n' });
  });

  threadsOnly.test('includes what a preloaded module wrote while the main thread was blocked', async () => {
    vi.stubEnv(
      'NODE_OPTIONS',
      `--require ${JSON.stringify(fileURLToPath(new URL('programs/preload-prints.cjs', import.meta.url)))}`,
    );
    onTestFinished(() => void vi.unstubAllEnvs());
    const { stdout } = await runProgram('threads/programs/starts-blocked.js').ended;
    expect(new Set(stdout.trimEnd().split('\n'))).toEqual(new Set('pqrabcd'));
  });

  test('holds back a stream that is piped to it', async () => {
    const { stdout, stderr } = await run('pipes', 'actor');
    expect(stdout.length).toBe(2_000_000);
    // A child process waits in the write itself, and keeps nothing.
    expect(Number(stderr) > 0).toBe(!IN_PROCESSES);
    expect(Number(stderr)).toBeLessThan(100_000);
  });
});
