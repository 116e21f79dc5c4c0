import { repeat } from '../harness/measure.js';
import { valuesOf } from './payloads.js';

/** Each batch sends `messages` without a pause, and ends when the receiver has answered with their checksum. */
export function flood(job, send, collect) {
  const { payload, messages } = job;
  const { valueAt, checksum } = valuesOf(payload);
  return repeat(job, { operations: messages, answer: checksum(messages) }, () => {
    for (let index = 0; index < messages; index++) send(valueAt(index));
    return collect();
  });
}
