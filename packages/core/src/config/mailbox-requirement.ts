import { akkaClasses } from './akka.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { type MailboxSettings, readMailbox } from './mailbox.js';
import { text } from './values.js';

/** Akka's own mapping, for the mailboxes whose capacity a config may have changed. */
const AKKA_MAILBOXES = new Map(
  Object.entries(
    akkaClasses({
      'dispatch.BoundedMessageQueueSemantics': 'bounded-queue-based',
      'dispatch.BoundedDequeBasedMessageQueueSemantics': 'bounded-deque-based',
      'dispatch.BoundedControlAwareMessageQueueSemantics': 'bounded-control-aware-queue-based',
    }),
  ),
);

/** The mailbox that the user's `actor.mailbox` section gives for a dispatcher's `mailbox-requirement`, if any. */
export function readRequiredMailbox(dispatcher: Entry, tree: ConfigTree): MailboxSettings | undefined {
  const requirement = dispatcher.child('mailbox-requirement');
  if (!requirement.exists || dispatcher.child('mailbox-type').exists) return undefined;
  const semantics = text(requirement, "a mailbox's type");
  const mapping = tree.actor.at(['mailbox', 'requirements', semantics]);
  if (mapping === undefined) {
    const name = AKKA_MAILBOXES.get(semantics);
    const block = name === undefined ? undefined : tree.find(`akka.actor.mailbox.${name}`);
    return block?.written.isBlock ? readMailbox(block, tree) : undefined;
  }
  const what = "the id of a mailbox's block";
  const block = tree.find(text(mapping, what));
  if (!block?.isBlock) throw mapping.expected(what);
  return readMailbox(block, tree);
}
