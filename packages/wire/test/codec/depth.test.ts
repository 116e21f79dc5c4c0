import { expect, test } from 'vitest';
import { MAX_DEPTH, nest, ROUTES, refusalOf, setUp } from '../fixtures/codec.js';
import { sendDeepest, withStackUsed } from '../fixtures/codec-depth.js';
import { onThread } from '../fixtures/worker.js';

const CALLERS_SHARE = 0.4;

function expectExactLimit(outcomes: ReturnType<typeof sendDeepest>) {
  const refusal = `it is nested deeper than the limit of ${MAX_DEPTH}`;
  expect(outcomes).not.toHaveLength(0);
  expect(outcomes).toEqual(outcomes.map((outcome) => ({ ...outcome, sent: MAX_DEPTH, thrown: MAX_DEPTH, refusal })));
}

test("every kind nests to the highest limit and no deeper, from well down the main thread's stack", () => {
  expectExactLimit(sendDeepest(CALLERS_SHARE));
});

test('so it does on a worker', async () => {
  const thread = onThread<ReturnType<typeof sendDeepest>>('codec-depth.ts', 'sendDeepest', [CALLERS_SHARE]);
  expectExactLimit(await thread.result);
});

test.each(ROUTES)(
  'on the route %s, a caller with too little stack is refused, and the next message is sound',
  (route) => {
    const send = setUp()[route];
    const deepest = nest(MAX_DEPTH, (cause) => new Error('link', { cause }));
    expect(refusalOf(() => withStackUsed(0.93, () => send([deepest]))).reason).toMatch(/call stack/);
    expect(send([{ a: [1] }])).toEqual([{ a: [1] }]);
  },
);
