import { akkaClasses, JVM_MAILBOX_KEYS } from './akka.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { checkKeys, type Schema } from './known-keys.js';
import { type Choices, oneOf } from './values.js';

export interface MailboxSettings {
  /** `default-mailbox`, or the config path. */
  readonly id: string;
  readonly type: 'unbounded';
}

export const DEFAULT_MAILBOX_ID = 'default-mailbox';

const MAILBOX_TYPES: Choices<MailboxSettings['type']> = {
  names: ['unbounded'],
  synonyms: akkaClasses({
    'dispatch.UnboundedMailbox': 'unbounded',
    'dispatch.SingleConsumerOnlyUnboundedMailbox': 'unbounded',
    'dispatch.UnboundedDequeBasedMailbox': 'unbounded',
  }),
  unavailable: /^(bounded|priority)$/,
};

/** What a dispatcher's `mailbox-requirement` may ask for. */
const REQUIREMENTS: Choices<MailboxSettings['type']> = {
  names: ['unbounded'],
  synonyms: {
    '': 'unbounded',
    ...akkaClasses({
      'dispatch.UnboundedMessageQueueSemantics': 'unbounded',
      'dispatch.DequeBasedMessageQueueSemantics': 'unbounded',
      'dispatch.UnboundedDequeBasedMessageQueueSemantics': 'unbounded',
      'dispatch.MultipleConsumerSemantics': 'unbounded',
    }),
  },
};

export function mailboxSchema(tree: ConfigTree): Schema {
  return { defaults: tree.defaults.child('actor').child(DEFAULT_MAILBOX_ID), jvmKeys: JVM_MAILBOX_KEYS };
}

export function readMailbox(own: Entry, tree: ConfigTree): MailboxSettings {
  // The type comes first: a JVM mailbox has keys of its own, and they are not what is wrong with it.
  const mailbox = settingsIn(own, tree);
  checkKeys(own, mailboxSchema(tree));
  return mailbox;
}

/** The mailbox that a dispatcher's block gives its actors, if it does. */
export function readDispatcherMailbox(block: Entry, tree: ConfigTree): MailboxSettings | undefined {
  const requirement = block.child('mailbox-requirement');
  if (requirement.exists) oneOf(requirement, REQUIREMENTS);
  return block.child('mailbox-type').exists ? settingsIn(block, tree) : undefined;
}

function settingsIn(own: Entry, tree: ConfigTree): MailboxSettings {
  const block = own.orElse(tree.actor.child(DEFAULT_MAILBOX_ID));
  return { id: tree.idOf(own), type: oneOf(block.child('mailbox-type'), MAILBOX_TYPES) };
}
