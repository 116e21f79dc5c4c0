import type { ActorContext } from '@corecast/core';
import { type Backstage, type Cancel, CellContext, messageOf, PersistenceError } from '@corecast/core/seams';
import { COMMITTED } from '../journal/journal.js';
import { nameOf, type ProjectedEvent, type Statement } from '../store/store.js';
import { retryDelayMs } from '../waiting.js';
import { journalOf, storeFailure } from './journal-client.js';

/**
 * Takes a projection through the events, a page in each of its turns. Whatever goes wrong, it waits, and begins again
 * from the stored offsets. There is one for each type, so that a source which is added later is read from its start.
 */
export class Follower {
  /** Defined while the projection may add to it. */
  statements: Statement[] | undefined;
  readonly #ctx: ActorContext;
  readonly #backstage: Backstage;
  readonly #name: string;
  readonly #types: readonly string[];
  readonly #handle: (event: ProjectedEvent) => unknown;
  /** From the start hook, until they have been run. */
  #setUp: Statement[] = [];
  /** By type, as stored. Undefined if they must be read again. */
  #offsets: Map<string, number> | undefined;
  /** It may be past the offsets, if the events since were of other types. */
  #position = 0;
  #state: 'resting' | 'due' | 'reading' | 'to-read-again' | 'backing-off' = 'resting';
  #failures = 0;
  /** Up to here each event has its own transaction, to find the one whose statement was refused. */
  #singlyThrough = 0;
  #cancelWait: Cancel | undefined;

  constructor(ctx: ActorContext, name: string, types: readonly string[], handle: (event: ProjectedEvent) => unknown) {
    this.#ctx = ctx;
    this.#backstage = CellContext.backstage(ctx);
    this.#name = name;
    this.#types = types;
    this.#handle = handle;
  }

  /** @param mustOpen whether a failure of the store is a failure to start */
  async start(hook: () => unknown, mustOpen: boolean): Promise<void> {
    this.#setUp = await this.#gather(hook);
    if (mustOpen) await this.#open();
    this.#ctx.events.subscribe(COMMITTED, this.#wake);
    this.#ctx.signal.addEventListener('abort', () => this.#cancelWait?.());
    this.#wake();
  }

  readonly #wake = (): void => {
    if (this.#state === 'reading') this.#state = 'to-read-again';
    // What is left at a shutdown is read after the next start.
    if (this.#state !== 'resting' || this.#backstage.timersOff || this.#ctx.signal.aborted) return;
    this.#state = 'due';
    this.#cancelWait?.();
    this.#ctx.pipe(Promise.resolve(), () => this.#takeTurn());
  };

  async #takeTurn(): Promise<void> {
    this.#state = 'reading';
    try {
      const waitMs = await this.#readPage();
      const again = waitMs === 0 || (this.#state as string) === 'to-read-again';
      this.#failures = 0;
      this.#state = 'resting';
      if (again) this.#wake();
      else this.#wakeAfter(waitMs);
    } catch (err) {
      const delayMs = Math.ceil(retryDelayMs(this.#backstage, this.#failures++));
      CellContext.runtimeLog(this.#ctx).error(
        { err },
        `The projection ${this.#name} tries again in ${delayMs} ms. ${messageOf(err)}`,
      );
      this.#offsets = undefined;
      this.#state = 'backing-off';
      this.#wakeAfter(delayMs);
    }
  }

  #wakeAfter(ms: number): void {
    if (this.#ctx.signal.aborted) return;
    this.#cancelWait = this.#backstage.clock.after(ms, () => {
      this.#state = 'resting';
      this.#wake();
    });
  }

  async #open(): Promise<void> {
    const offsets = await journalOf(this.#ctx).ask.offsets(this.#name, this.#types);
    if (this.#setUp.length > 0)
      await journalOf(this.#ctx).ask.advance({ name: this.#name, offsets: [], statements: this.#setUp });
    this.#setUp = [];
    this.#offsets = new Map(this.#types.map((type, index) => [type, offsets[index]!]));
    this.#position = Math.min(...offsets);
  }

  /** Returns the time until the next read. */
  async #readPage(): Promise<number> {
    if (this.#offsets === undefined) await this.#open();
    const { events, through, shared } = await journalOf(this.#ctx).ask.feed(this.#name, this.#types, this.#position);
    if (through === this.#position) return shared ? this.#backstage.settings.persistence.pollMs : Infinity;
    const statements: Statement[][] = [];
    let handled: ProjectedEvent | undefined;
    try {
      for (const event of events) {
        if (this.#ctx.signal.aborted || this.#backstage.timersOff) return Infinity;
        if (event.position <= this.#offsets!.get(event.type)!) continue;
        statements.push(await this.#project(event));
        handled = event;
        if (event.position <= this.#singlyThrough) break;
      }
    } finally {
      // Those before a failure are not handled again.
      if (handled !== undefined) await this.#advance(handled, statements);
    }
    this.#position = handled?.position ?? through;
    return 0;
  }

  async #project(event: ProjectedEvent): Promise<Statement[]> {
    try {
      return await this.#gather(() => this.#handle(event));
    } catch (cause) {
      if (cause instanceof PersistenceError) throw cause;
      throw new Error(`It threw on event ${event.sequence} of ${nameOf(event)}: ${messageOf(cause)}`, { cause });
    }
  }

  async #gather(run: () => unknown): Promise<Statement[]> {
    const statements: Statement[] = [];
    this.statements = statements;
    try {
      await run();
    } finally {
      this.statements = undefined;
    }
    return statements;
  }

  /** @param statements each event's, up to the last */
  async #advance(last: ProjectedEvent, statements: Statement[][]): Promise<void> {
    const { position } = last;
    const offsets = Array.from(this.#offsets!, ([type, from]) => ({ type, from, to: Math.max(from, position) }));
    const advance = { name: this.#name, offsets, statements: statements.flat() };
    const moved = await journalOf(this.#ctx)
      .ask.advance(advance)
      .catch((cause) => {
        if (!(cause instanceof PersistenceError && cause.code === 'STORE_BAD_SQL')) throw cause;
        this.#singlyThrough = Math.max(this.#singlyThrough, position);
        throw statements.length > 1
          ? cause
          : storeFailure(`It is held up at event ${last.sequence} of ${nameOf(last)}`, cause);
      });
    if (!moved) throw new PersistenceError('STORE_CONFLICT', 'Another projection of that name has moved its offset');
    for (const { type, to } of offsets) this.#offsets!.set(type, to);
  }
}
