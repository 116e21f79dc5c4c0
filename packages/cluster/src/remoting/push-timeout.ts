import {
  type Address,
  Entities,
  isEntityAddress,
  type RemoteDeploy,
  type ThreadRuntime,
} from '@corecast/core/internal';

/** Even if its mailbox lets no push wait for room, a push must have time to cross the network. A guess. */
const MIN_MS = 1000;

/**
 * How long a push may wait on this member. Only the recipient's member knows its mailbox, so this is the timeout of the
 * mailbox that this member's config would give it.
 */
export function pushTimeoutMs({ directory, extensions, settings }: ThreadRuntime, to: Address): number {
  const type = isEntityAddress(to) ? extensions.get(Entities).typeAt(to.basePath) : undefined;
  const deploy = to.isVirtual
    ? undefined
    : (directory.find(to)?.spec.props.createdBy?.data as RemoteDeploy | undefined);
  const id = deploy?.mailbox ?? type?.mailboxId;
  let { mailbox } = type === undefined ? settings.defaultDispatcher : settings.dispatcherAt(type.dispatcherIndex);
  try {
    if (id !== undefined) mailbox = settings.mailbox(id);
  } catch {
    // A child's mailbox need only be in the config of the member that it runs on.
  }
  return Math.max(MIN_MS, mailbox.pushTimeoutMs);
}
