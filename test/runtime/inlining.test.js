import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const PROGRAM = fileURLToPath(new URL('programs/asks-once.js', import.meta.url));
/** Bytecode from a cache is not printed. */
const env = { ...process.env, NODE_COMPILE_CACHE: undefined };
const node = (...args) => execFileSync(process.execPath, args, { encoding: 'utf8', env });

test.each(['send', 'deliver', 'receive'])('the bundled %s() of a message is too long for V8 to inline', (name) => {
  const limit = Number(/--max-inlined-bytecode-size=(\d+)/.exec(node('--v8-options'))[1]);
  const listing = node('--print-bytecode', `--print-bytecode-filter=${name}`, PROGRAM);
  const lengths = [...listing.matchAll(/^Bytecode length: (\d+)/gm)].map(([, length]) => Number(length));
  // Other classes have short methods of that name.
  expect(lengths.filter((length) => length > limit)).toHaveLength(1);
});
