import { isPortable } from './between-processes.js';

/** What decoded values take on V8's heap, besides their text and bytes. Rounded up from measurements. */
export const HEAP_BYTES = { value: 16, object: 48, leaf: 128, collection: 160 } as const;

/** The size of the buffers and the length of the strings among a message's attachments. Shared memory does not count. */
export function attachedBytes(attachments: readonly unknown[]): number {
  let sum = 0;
  for (let i = 0; i < attachments.length; i++) {
    const item = attachments[i];
    if (typeof item === 'string') sum += item.length;
    else if (item instanceof ArrayBuffer) sum += item.byteLength;
    else if (isPortable(item)) sum += item.content?.byteLength ?? 0;
  }
  return sum;
}
