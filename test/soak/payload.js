/** A message's payload follows from its number, so its receiver can check every byte. */

export const RING_BYTES = 64 * 1024;

/** Sizes vary so that frames wrap at every offset, and now and then one is too large for the ring. */
export function payloadOf(number) {
  const size = (number * 7919) % 1500;
  const pattern = `<${number}é>`;
  if (number % 199 === 0) return Buffer.alloc(RING_BYTES + size, pattern);
  if (number % 4 === 0) return number * 0.5;
  if (number % 4 === 1) return pattern.repeat(size >> 3);
  if (number % 4 === 2) return Buffer.alloc(size, pattern);
  return { number, tags: [pattern, size], nested: { big: BigInt(number) } };
}
