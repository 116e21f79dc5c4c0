import { Actor, transfer } from 'corecast';
import { expect, test } from 'vitest';
import { ownKit } from '../fixtures/simulation.js';
import { listen } from '../fixtures/system.js';

test('a piped value that becomes a dead letter is not closed, since it has not moved and may be shared', async () => {
  const { kit, system } = await ownKit();
  const dead = listen(system, 'deadLetter');
  let open;
  const gate = new Promise((resolve) => (open = resolve));
  let kept;
  class Piper extends Actor {
    keep(stream) {
      kept = stream;
      this.ctx.pipe(
        gate.then(() => ({ stream })),
        () => {},
      );
    }
  }
  const stream = new Blob(['text']).stream();
  const piper = system.spawn(Piper);
  await piper.ask.keep(transfer(stream, [stream]));
  await system.stop(piper);
  open();
  await kit.settle();
  expect(dead.items).toHaveLength(1);
  expect(await new Response(kept).text()).toBe('text');
});
