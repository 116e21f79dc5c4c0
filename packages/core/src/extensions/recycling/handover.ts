/** How the messages of a recycled thread reach the next one, and how the senders then learn that they may go on. */

import { markMoved } from '@corecast/wire';
import { Address, type ThreadId, threadAddress } from '../../protocol/address.js';
import { Envelope, NO_ASK } from '../../protocol/envelope.js';
import { MessageHeaders } from '../../protocol/headers.js';
import { type Method, methodWithKey, systemMethod } from '../../protocol/method.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';

export const RECYCLING = 'recycling';

/** One hop of the way: a system message for each message, and then a request that says that those were all. */
interface Hop {
  readonly each: Method;
  readonly end: Method;
}

export const TO_MAIN: Hop = { each: systemMethod('keepMail'), end: systemMethod('drained') };
export const TO_SUCCESSOR: Hop = { each: systemMethod('inheritMail'), end: systemMethod('deliverMail') };

/** A message as values that can be sent: its arguments, after all else about it. */
export type MovedMessage = [label: Label, ...args: unknown[]];

type Label = [
  to: [slot: number, creator: ThreadId, serial: number, basePath: string],
  methodKey: string,
  headers: unknown[] | undefined,
  argsBytes: number,
  asker: ThreadId | undefined,
  askId: number,
];

/** An ask whose thread has ended goes on as a tell, and so does a push that has been answered. */
export function toMoved({ peers }: ThreadRuntime, envelope: Envelope): MovedMessage {
  const { to, method, headers, args, argsBytes } = envelope;
  const asker = envelope.awaited ? peers.askerOf(envelope) : undefined;
  const askId = asker === undefined ? NO_ASK : envelope.askId;
  return [
    [[to.slot, to.creator, to.serial, to.basePath], method.key, headers?.toList(), argsBytes, asker, askId],
    ...args,
  ];
}

/** Returns an envelope that this thread can answer. It is a dead letter if its asker has died since. */
export function fromMoved({ peers, reporter }: ThreadRuntime, message: MovedMessage): Envelope {
  const [[to, methodKey, headerList, argsBytes, asker, askId], ...args] = message;
  const headers = headerList && MessageHeaders.fromList(headerList);
  const envelope = new Envelope(new Address(...to), methodWithKey(methodKey), args, headers);
  envelope.argsBytes = argsBytes;
  envelope.askId = askId;
  if (asker !== undefined && !peers.openQueued(asker, envelope)) reporter.deadLetter(envelope, 'asker-gave-up');
  return envelope;
}

/** Resolves with the answer to the hop's request. It takes no hold, since the slot may be closed. */
export function sendMail(runtime: ThreadRuntime, slot: number, hop: Hop, mail: MovedMessage[]): Promise<unknown> {
  const [to, route] = [threadAddress(slot), runtime.peers.withoutHold(slot)];
  for (const message of mail) {
    try {
      route.send(new Envelope(to, hop.each, markMoved(message)));
    } catch (error) {
      // Its label has taken it past `max-message-size`.
      runtime.reporter.deadLetter(fromMoved(runtime, message), 'undecodable', error);
    }
  }
  return runtime.asks.request(to, hop.end, [runtime.slot], { route });
}

/** The receiving end of a hop. One thread sends to it at a time. */
export class MailReceiver {
  #carriers: Envelope[] = [];

  /** @param onMail is called on a stack of its own, and its result is the answer to the sender */
  constructor({ directory, queue }: ThreadRuntime, hop: Hop, onMail: (mail: MovedMessage[], from: number) => unknown) {
    directory.serve(hop.each, (carrier) => this.#carriers.push(carrier));
    directory.serve(hop.end, (request) => {
      const carriers = this.#carriers.splice(0);
      // The classes of their arguments may still be loading.
      const loaded = Promise.all(carriers.flatMap(({ pendingArgs }) => pendingArgs ?? []));
      const answered = loaded.then(() => {
        // The sender has died.
        if (!request.awaited) return;
        const mail = carriers.filter(({ status }) => status !== 'dead').map(({ args }) => args as MovedMessage);
        request.resolve(onMail(mail, request.args[0] as number));
      });
      queue.trackAsync(answered);
    });
  }

  /** The sender has died before it was done. */
  discard(): void {
    this.#carriers = [];
  }
}

/** Opens the slot, and tells every thread. Some hold messages for it, or wait for their turn. */
export function openSlot({ peers, table }: ThreadRuntime, slot: number, phase: 'none' | 'draining' = 'none'): void {
  table.setRecyclePhase(slot, phase);
  // A thread that this one has yet to hear of may have found the slot closed.
  peers.catchUp();
  for (let other = 0, top = table.topSlot; other <= top; other++)
    peers.control(other, { kind: 'extension', extension: RECYCLING, data: slot });
}
