import { ActorCell } from '../../actor/actor-cell.js';
import { MemoryAccount } from '../../mailbox/memory-account.js';
import type { Envelope } from '../../protocol/envelope.js';
import type { MailInterceptor } from '../../runtime/directory.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { Routing } from '../routing/routing.js';

/**
 * Keeps a draining thread's actors from beginning on more messages, from its construction until `release`. The exception is an
 * ask from this thread, since a call in progress is likely to be waiting for it. That takes its recipient's earlier messages along.
 */
export class HeldMail implements MailInterceptor {
  readonly #runtime: ThreadRuntime;
  readonly #account: MemoryAccount;
  /** The oldest first. */
  #held: Envelope[] = [];
  #state: 'draining' | 'stopping' | 'taken' = 'draining';

  constructor(runtime: ThreadRuntime) {
    const { directory, extensions, peers } = runtime;
    this.#runtime = runtime;
    this.#account = new MemoryAccount(runtime.memory);
    directory.interceptor = this;
    extensions.get(Routing).setPaused(true);
    for (const cell of directory.cells()) {
      if (!(cell instanceof ActorCell)) continue;
      const mail = cell.takeMail();
      this.#deliver(mail.splice(0, mail.findLastIndex((each) => peers.local.requests.holds(each)) + 1));
      for (const envelope of mail) {
        if (envelope.status === 'dead') continue;
        this.#account.charge(envelope);
        this.#held.push(envelope);
      }
    }
  }

  intercept(envelope: Envelope): boolean {
    const { peers, reporter } = this.#runtime;
    const isLocalAsk = peers.local.requests.holds(envelope);
    if (isLocalAsk && this.#state === 'draining') {
      const { id } = envelope.to;
      const earlier = this.#held.filter(({ to }) => to.id === id);
      if (earlier.length > 0) this.#held = this.#held.filter(({ to }) => to.id !== id);
      this.#deliver(earlier);
      return false;
    }
    if (isLocalAsk || this.#state === 'taken') reporter.undeliverable(envelope, undefined);
    else if (envelope.status !== 'dead' && this.#account.admit(envelope)) this.#held.push(envelope);
    return true;
  }

  /** The thread stays after all. */
  release(): void {
    const { directory, extensions } = this.#runtime;
    this.#deliver(this.#held.splice(0));
    directory.interceptor = undefined;
    extensions.get(Routing).setPaused(false);
  }

  /** The actors stop now, so nobody is left to answer this thread's own asks. */
  actorsStopping(): void {
    this.#state = 'stopping';
  }

  /** The messages for the next thread. Any later one is a dead letter. */
  takeAll(): Envelope[] {
    this.#state = 'taken';
    return this.#held.splice(0).filter(({ status }) => status !== 'dead');
  }

  #deliver(mail: readonly Envelope[]): void {
    const { directory } = this.#runtime;
    directory.interceptor = undefined;
    for (const envelope of mail) {
      envelope.release();
      if (envelope.status !== 'dead') directory.deliver(envelope);
    }
    directory.interceptor = this;
  }
}
