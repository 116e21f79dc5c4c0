import { expect, test } from 'vitest';
import { Listed } from './fixtures/actors.js';
import { message, startMember } from './fixtures/scripted-peer.js';

test('a call from another member starts a routee of an empty elastic pool', async () => {
  const { system, send, next, tokenOf } = await startMember();
  const pool = system.pool(Listed, { dispatcher: 'main', size: { max: 2 } });
  send(message(tokenOf(pool), 'echo', 1, 'hello'));
  expect(await next('result')).toMatchObject({ askId: 1 });
});
