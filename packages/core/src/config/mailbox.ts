/** Reads a mailbox's block, or the mailbox keys in a dispatcher's block. */
import { akkaClasses } from './akka.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { checkKeys, type Schema } from './schema.js';
import { bytes, type Choices, durationMs, KiB, oneOf, text, wholeNumber } from './values.js';

const OVERFLOWS = ['drop-new', 'drop-oldest', 'wait'] as const;
type Overflow = (typeof OVERFLOWS)[number];

export interface MailboxSettings {
  /** `default-mailbox`, or the config path. */
  readonly id: string;
  readonly prioritized: boolean;
  /** Whether it follows priorities, but lets no message starve. No config sets this, and `prioritized` overrides it. */
  readonly fairPriorities?: boolean;
  /** Infinity if unbounded. */
  readonly capacity: number;
  readonly overflow: Overflow;
  /** A `push` waits while the mailbox holds this many messages, or this many bytes. */
  readonly pushLimit: number;
  readonly pushLimitBytes: number;
  readonly pushTimeoutMs: number;
  readonly stashCapacity: number;
}

export const DEFAULT_MAILBOX_ID = 'default-mailbox';

/**
 * `priority` is bounded if its block sets a capacity. The last three types stand for Akka's classes, whose names say
 * whether they are bounded. `blocking` is bounded with `overflow = wait`.
 */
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
  return { defaults: mailboxDefaults(tree), jvmKeys: new Map() };
}

export function readMailbox(own: Entry, tree: ConfigTree): MailboxSettings {
  // The type is read before the keys are checked, so that the error names an unknown JVM class and not its keys.
  const mailbox = readMailboxKeys(own, tree);
  checkKeys(own, mailboxSchema(tree));
  return mailbox;
}

/** The mailbox that a dispatcher's block gives its actors. */
export function readDispatcherMailbox(block: Entry, tree: ConfigTree): MailboxSettings {
  const mapped = readRequiredMailbox(block, tree);
  if (mapped) return mapped;
  const requirement = block.child('mailbox-requirement');
  const required = requirement.exists ? oneOf(requirement, REQUIREMENTS) : '';
  return readMailboxKeys(block, tree, required === '' || block.child('mailbox-type').exists ? undefined : required);
}

/** The default mailbox, but unbounded and first in, first out, whatever the config makes of it. */
export function plainMailbox(id: string, tree: ConfigTree): MailboxSettings {
  return { ...readMailboxKeys(tree.actor.child(DEFAULT_MAILBOX_ID), tree, 'unbounded'), id };
}

function mailboxDefaults(tree: ConfigTree): Entry {
  return tree.defaults.child('actor').child(DEFAULT_MAILBOX_ID);
}

function readMailboxKeys(own: Entry, tree: ConfigTree, forcedType?: MailboxType): MailboxSettings {
  const block = own.withFallback(tree.actor.child(DEFAULT_MAILBOX_ID));
  const type = forcedType ?? oneOf(block.child('mailbox-type'), MAILBOX_TYPES);
  const blocking = type.startsWith('blocking');
  const bounded =
    blocking || type === 'bounded' || (type === 'priority' && own.child('mailbox-capacity').written.exists);
  const limit = wholeNumber(block.child(bounded ? 'mailbox-capacity' : 'push-window'), { min: 1 });
  let overflow: Overflow = bounded ? oneOf(block.child('overflow'), { names: OVERFLOWS }) : 'drop-new';
  if (blocking && !own.child('overflow').written.exists) overflow = 'wait';
  // In Akka these values mean no limit. Here a stash always has a limit, so they select the default.
  const unlimitedStash = Object.fromEntries(['-1', '0'].map((word) => [word, undefined]));
  return {
    id: tree.idOf(own),
    prioritized: type.endsWith('priority'),
    capacity: bounded ? limit : Infinity,
    overflow,
    pushLimit: limit,
    pushLimitBytes: bytes(block.child('push-window-size'), { min: KiB }),
    pushTimeoutMs: readPushTimeout(block.child('mailbox-push-timeout-time')),
    stashCapacity:
      wholeNumber(block.child('stash-capacity'), { min: 1, or: unlimitedStash }) ??
      wholeNumber(mailboxDefaults(tree).child('stash-capacity'), {}),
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

/** Akka's default mapping from requirements to its bounded mailboxes, whose capacity a config may have changed. */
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
function readRequiredMailbox(dispatcher: Entry, tree: ConfigTree): MailboxSettings | undefined {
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
