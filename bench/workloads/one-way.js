/** Times anything that sends values to a `Receiver` with no answer. */
import { check, repeat } from '../harness/measure.js';
import { atServerPace, measurePaced } from './pace.js';
import { checkCopy, valuesOf } from './payloads.js';
import { now } from './receiver.js';

/** The sending half of a link, from a function that sends one value. It may return a promise, to slow the sender. */
export function sending({ payload }, send) {
  const { valueAt } = valuesOf(payload);
  return {
    async burst(count) {
      for (let index = 0; index < count; index++) {
        const room = send(valueAt(index));
        if (room !== undefined) await room;
      }
    },

    async trickle(count) {
      const departures = [];
      for await (const index of atServerPace(count)) {
        departures.push(now());
        await send(valueAt(index));
      }
      return departures;
    },
  };
}

/**
 * Batches of `messages` with no pause, each until the receiver has them all; and then `paced` at a server's pace.
 *
 * @param link `burst(count)` and `trickle(count)` send; `collect` reaches the receiver's, behind what was sent
 */
export async function timeOneWay(job, { burst, trickle, collect }) {
  const { payload, messages } = job;
  const { valueAt, checksum } = valuesOf(payload);
  const latenciesOf = async (count) => {
    await collect(true);
    const departures = await trickle(count);
    const { total, arrivals, last } = await collect(false);
    check(total, checksum(count));
    checkCopy(last, valueAt(count - 1));
    return arrivals.map((arrival, index) => arrival - departures[index]);
  };

  // The first message shows that the receiver has started, and that a value arrives whole.
  await latenciesOf(1);
  const backToBack = await repeat(job, { operations: messages, answer: checksum(messages) }, async () => {
    await burst(messages);
    return (await collect(false)).total;
  });
  return { ...backToBack, ...(await measurePaced(job, latenciesOf)) };
}
