import { type Address, isEntityAddress, type Stage } from '@corecast/core/remote';

/** Even if its mailbox lets no push wait for room, a push must have time to cross the network. A guess. */
const MIN_MS = 1000;

/**
 * How long a push may wait on this member. Only the recipient's member knows its mailbox, so this is the timeout of the
 * mailbox that this member's config would give it.
 */
export function pushTimeoutMs({ entities, settings }: Stage, to: Address, mailboxId?: string): number {
  const type = isEntityAddress(to) ? entities.typeOf(to.stem) : undefined;
  const id = mailboxId ?? type?.mailboxId;
  let { mailbox } = type === undefined ? settings.defaultDispatcher : settings.dispatcherAt(type.dispatcherIndex);
  try {
    if (id !== undefined) mailbox = settings.mailbox(id);
  } catch {
    // A child's mailbox need only be in the config of the member that it runs on.
  }
  return Math.max(MIN_MS, mailbox.pushTimeoutMs);
}
