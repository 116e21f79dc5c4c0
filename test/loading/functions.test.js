import { expect, test } from 'vitest';
import { attempts, ESM_HEAD, project, TSX } from '../fixtures/project.js';

const JOBS = `import { contextKey, currentCall } from 'corecast';
  export function work(): unknown {
    currentCall().progress(1);
    return contextKey('id').get();
  }`;

const call = (kind) => `{
  const seen = [];
  const ref = system.${kind}(new URL('./jobs.js', import.meta.url)).with({ onProgress: (value) => seen.push(value) });
  seen.push(await contextKey('id').run('r1', ref.ask.work));
  return seen;
}`;

const MAIN = `${ESM_HEAD} import { contextKey } from 'corecast'; ${attempts({ pool: call('pool'), tasks: call('tasks') })}`;

test.each([
  ['tsx', [TSX]],
  ['node', []],
])('under %s, functions in TypeScript are found by their .js URL, and know their call', async (_, args) => {
  const { node } = project({ 'jobs.ts': JOBS, 'main.js': MAIN });
  expect(await node([...args, 'main.js'])).toEqual({ pool: [1, 'r1'], tasks: [1, 'r1'] });
});
