import { expect, test } from 'vitest';
import { QueueFrames } from '../../src/extensions/routing/queue-frames.js';

test('a frame is read from where it was copied to, also after a large one went to another thread', () => {
  const frames = new QueueFrames({ thread: 1, peers: { countQueuedFrame() {} } });
  const take = (bytes: number, word: number, wins: boolean) =>
    frames.take({
      take(_, into) {
        into.grow(bytes, 0);
        into.words[0] = word;
        return wins;
      },
    });
  const taken = [
    take(8, 1, true)?.view.getInt32(0, true),
    take(100_000, 2, false),
    take(8, 3, true)?.view.getInt32(0, true),
  ];
  expect(taken).toEqual([1, undefined, 3]);
});
