import { akkaClasses } from './akka.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { checkKeys, type Schema } from './known-keys.js';
import { bytes, type Choices, durationMs, KiB, oneOf, wholeNumber } from './values.js';

const OVERFLOWS = ['drop-new', 'drop-oldest', 'wait'] as const;
type Overflow = (typeof OVERFLOWS)[number];

export interface MailboxSettings {
  /** `default-mailbox`, or the config path. */
  readonly id: string;
  /** Unbounded, and first in, first out. */
  readonly plain: boolean;
  readonly prioritized: boolean;
  /** Infinity if unbounded. */
  readonly capacity: number;
  readonly overflow: Overflow;
  /** A push waits while this many messages do, or while they take this much. */
  readonly pushLimit: number;
  readonly pushLimitBytes: number;
  readonly pushTimeoutMs: number;
  readonly stashCapacity: number;
}

export const DEFAULT_MAILBOX_ID = 'default-mailbox';

/** `priority` is bounded or not as its block says; Akka's classes say so by their names. A `blocking` one holds its senders there. */
type MailboxType = 'unbounded' | 'bounded' | 'priority' | 'unbounded-priority' | 'blocking' | 'blocking-priority';

const MAILBOX_TYPES: Choices<MailboxType> = {
  names: ['unbounded', 'bounded', 'priority'],
  synonyms: akkaClasses({
    'dispatch.UnboundedMailbox': 'unbounded',
    'dispatch.SingleConsumerOnlyUnboundedMailbox': 'unbounded',
    'dispatch.UnboundedDequeBasedMailbox': 'unbounded',
    'dispatch.BoundedMailbox': 'blocking',
    'dispatch.NonBlockingBoundedMailbox': 'bounded',
    'dispatch.BoundedDequeBasedMailbox': 'blocking',
    'dispatch.UnboundedControlAwareMailbox': 'unbounded-priority',
    'dispatch.UnboundedPriorityMailbox': 'unbounded-priority',
    'dispatch.UnboundedStablePriorityMailbox': 'unbounded-priority',
    'dispatch.BoundedControlAwareMailbox': 'blocking-priority',
    'dispatch.BoundedPriorityMailbox': 'blocking-priority',
    'dispatch.BoundedStablePriorityMailbox': 'blocking-priority',
  }),
};

/** The mailbox that a dispatcher's `mailbox-requirement` stands for, if it asks for anything. */
const REQUIREMENTS: Choices<MailboxType | ''> = {
  names: ['unbounded', 'bounded', 'priority'],
  synonyms: {
    '': '',
    ...akkaClasses({
      'dispatch.DequeBasedMessageQueueSemantics': '',
      'dispatch.MultipleConsumerSemantics': '',
      'dispatch.UnboundedMessageQueueSemantics': 'unbounded',
      'dispatch.UnboundedDequeBasedMessageQueueSemantics': 'unbounded',
      'dispatch.BoundedMessageQueueSemantics': 'blocking',
      'dispatch.BoundedDequeBasedMessageQueueSemantics': 'blocking',
      'dispatch.ControlAwareMessageQueueSemantics': 'unbounded-priority',
      'dispatch.UnboundedControlAwareMessageQueueSemantics': 'unbounded-priority',
      'dispatch.BoundedControlAwareMessageQueueSemantics': 'blocking-priority',
    }),
  },
};

export function mailboxSchema(tree: ConfigTree): Schema {
  return { defaults: defaultsIn(tree), jvmKeys: new Map() };
}

export function readMailbox(own: Entry, tree: ConfigTree): MailboxSettings {
  // The type comes first: a JVM mailbox has keys of its own, and they are not what is wrong with it.
  const mailbox = settingsIn(own, tree);
  checkKeys(own, mailboxSchema(tree));
  return mailbox;
}

/** The mailbox that a dispatcher's block gives its actors. */
export function readDispatcherMailbox(block: Entry, tree: ConfigTree): MailboxSettings {
  const requirement = block.child('mailbox-requirement');
  const required = requirement.exists ? oneOf(requirement, REQUIREMENTS) : '';
  return settingsIn(block, tree, required === '' || block.child('mailbox-type').exists ? undefined : required);
}

/** The default mailbox, but unbounded and first in, first out, whatever the config makes of it. */
export function plainMailbox(id: string, tree: ConfigTree): MailboxSettings {
  return { ...settingsIn(tree.actor.child(DEFAULT_MAILBOX_ID), tree, 'unbounded'), id };
}

function defaultsIn(tree: ConfigTree): Entry {
  return tree.defaults.child('actor').child(DEFAULT_MAILBOX_ID);
}

function settingsIn(own: Entry, tree: ConfigTree, given?: MailboxType): MailboxSettings {
  const block = own.orElse(tree.actor.child(DEFAULT_MAILBOX_ID));
  const type = given ?? oneOf(block.child('mailbox-type'), MAILBOX_TYPES);
  const blocking = type.startsWith('blocking');
  const bounded =
    blocking || type === 'bounded' || (type === 'priority' && own.child('mailbox-capacity').written.exists);
  const limit = wholeNumber(block.child(bounded ? 'mailbox-capacity' : 'push-window'), { min: 1 });
  let overflow: Overflow = bounded ? oneOf(block.child('overflow'), { names: OVERFLOWS }) : 'drop-new';
  if (blocking && !own.child('overflow').written.exists) overflow = 'wait';
  // In Akka these mean no limit. A stash always has one.
  const unlimitedStash = Object.fromEntries(['-1', '0'].map((word) => [word, undefined]));
  return {
    id: tree.idOf(own),
    plain: type === 'unbounded',
    prioritized: type.endsWith('priority'),
    capacity: bounded ? limit : Infinity,
    overflow,
    pushLimit: limit,
    pushLimitBytes: bytes(block.child('push-window-size'), { min: KiB }),
    pushTimeoutMs: readPushTimeout(block.child('mailbox-push-timeout-time')),
    stashCapacity:
      wholeNumber(block.child('stash-capacity'), { min: 1, or: unlimitedStash }) ??
      wholeNumber(defaultsIn(tree).child('stash-capacity'), {}),
  };
}

/** Akka spells "for ever" as any negative duration. */
function readPushTimeout(entry: Entry): number {
  const ms = durationMs(entry, {
    min: entry.peek()?.trim().startsWith('-') ? -Infinity : 0,
    or: { infinite: Infinity },
  });
  return ms < 0 ? Infinity : ms;
}
