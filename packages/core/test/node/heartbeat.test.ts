import { expect, test } from 'vitest';
import { createHeartbeatBuffer, HeartbeatReader, HeartbeatWriter } from '../../src/node/heartbeat.js';
import { POST_STOP } from '../../src/protocol/method.js';

test('the beat changes when a handler is listed as awaiting', () => {
  const buffer = createHeartbeatBuffer();
  const [writer, reader] = [new HeartbeatWriter(buffer), new HeartbeatReader(buffer)];
  const actor = { serial: 1, spec: { basePath: '/user/a', pathId: 1, props: { creator: 0 } } };
  writer.leave(writer.enter(actor, POST_STOP));
  const { beat } = reader;
  expect(reader.runningHandlers()).toEqual([]);

  writer.begin(actor, POST_STOP);
  expect(reader.runningHandlers()).toMatchObject([{ method: 'postStop' }]);
  expect(reader.beat).not.toBe(beat);
});
