import type { ContextValues } from '../base/context-values.js';
import { Envelope, type ReplyTo, type SelfMessage } from '../protocol/envelope.js';
import type { Method } from '../protocol/method.js';
import type { Cell } from './cell.js';
import type { RuntimeContext } from './runtime-context.js';

/**
 * Sends a message from one instance to itself, where it takes its turn among the others.
 * @param replyTo hears how the message's handler ended, or that it will not run
 */
export type SendToSelf = (
  method: Method,
  args: unknown[],
  options: Omit<SelfMessage, 'instance'> & { readonly contextValues?: ContextValues | undefined },
  replyTo?: ReplyTo,
) => Envelope;

export function selfSender(runtime: RuntimeContext, cell: Cell, instance: object): SendToSelf {
  return (method, args, { run, reportable, stepOf, contextValues = stepOf?.headers?.contextValues }, replyTo) => {
    const envelope = new Envelope(cell.address, method, args);
    const priority = stepOf?.headers?.priority;
    if (priority) envelope.ensureHeaders().priority = priority;
    if (contextValues !== undefined) envelope.ensureHeaders().contextValues = contextValues;
    envelope.self = { instance, run, reportable, stepOf };
    envelope.replyTo = replyTo;
    if (runtime.instrumentation.shouldTrace(method)) runtime.instrumentation.trace(envelope);
    cell.deliver(envelope);
    return envelope;
  };
}

/** Makes sure that the message is not handled, and that nobody hears of it again. */
export function cancelSelfMessage(envelope: Envelope | undefined): void {
  if (envelope?.status === 'queued') envelope.status = 'dead';
  envelope?.release();
  envelope?.abandon();
}
