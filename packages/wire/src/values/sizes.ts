/** What decoded values take on V8's heap, besides their text and bytes. Rounded up from measurements. */
export const HEAP_BYTES = { value: 16, object: 48, leaf: 128, collection: 160 } as const;

/** The size of the buffers among a message's attachments. Shared memory does not count. */
export function movedBytes(attachments: readonly unknown[]): number {
  return attachments.reduce<number>((sum, item) => sum + (item instanceof ArrayBuffer ? item.byteLength : 0), 0);
}
