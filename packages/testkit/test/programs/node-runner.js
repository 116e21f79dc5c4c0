import assert from 'node:assert';
import { test } from 'node:test';
import { TestKit } from '@corecast/testkit';

test('with a kit', async () => {
  const kit = await TestKit.start();
  console.log(`drew ${kit.seed}`);
  await kit[Symbol.asyncDispose]();
  assert.equal(process.argv[2], 'pass');
});
