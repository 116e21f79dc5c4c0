import type { ActorContext } from '@corecast/core';
import { type Cancel, CellContext, messageOf, PersistenceError, type ThreadRuntime } from '@corecast/core/internal';
import { EVENTS_COMMITTED } from '../journal/journal.js';
import { retryDelayMs } from '../journal/retry.js';
import { describeStream, ERASURE, type ProjectedEvent, type Statement } from '../store/store.js';
import { journalOf, storeError } from './journal-client.js';

/**
 * Feeds events to a projection, one page for each message that it sends itself. After any failure it backs off and
 * starts again from the stored offsets. Each source type has its own offset, so a source that is added later is read
 * from its start.
 */
export class ProjectionRunner {
  /** Collects the projection's `sql` calls. Set only while `preStart` or `handle` runs. */
  statements: Statement[] | undefined;
  readonly #ctx: ActorContext;
  readonly #runtime: ThreadRuntime;
  readonly #name: string;
  readonly #types: readonly string[];
  readonly #handle: (event: ProjectedEvent) => unknown;
  /** The statements from the start hook, until they have been run. */
  #setupStatements: Statement[] = [];
  /** The stored offsets by source type. Undefined if they must be read again. */
  #offsets: Map<string, number> | undefined;
  /** The position that has been read. It may be past the offsets if the latest events were of other types. */
  #position = 0;
  #state: 'idle' | 'scheduled' | 'reading' | 'read-again' | 'backing-off' = 'idle';
  #failures = 0;
  /** Up to this position each event gets its own transaction, to find the one whose statement was refused. */
  #oneByOneThrough = 0;
  #cancelTimer: Cancel | undefined;

  constructor(ctx: ActorContext, name: string, types: readonly string[], handle: (event: ProjectedEvent) => unknown) {
    this.#ctx = ctx;
    this.#runtime = CellContext.runtimeOf(ctx);
    this.#name = name;
    this.#types = types;
    this.#handle = handle;
  }

  async start(hook: () => unknown, failIfStoreIsDown: boolean): Promise<void> {
    this.#setupStatements = await this.#collectStatements(hook);
    if (failIfStoreIsDown) await this.#loadOffsets();
    this.#ctx.events.subscribe(EVENTS_COMMITTED, this.#wake);
    this.#ctx.signal.addEventListener('abort', () => this.#cancelTimer?.());
    this.#wake();
  }

  readonly #wake = (): void => {
    if (this.#state === 'reading') this.#state = 'read-again';
    // Events that remain at shutdown are read after the next start.
    if (this.#state !== 'idle' || this.#runtime.table.timersOff || this.#ctx.signal.aborted) return;
    this.#state = 'scheduled';
    this.#cancelTimer?.();
    this.#ctx.pipe(Promise.resolve(), () => this.#runPage());
  };

  async #runPage(): Promise<void> {
    this.#state = 'reading';
    try {
      const waitMs = await this.#projectPage();
      const again = waitMs === 0 || (this.#state as string) === 'read-again';
      this.#failures = 0;
      this.#state = 'idle';
      if (again) this.#wake();
      else this.#wakeAfter(waitMs);
    } catch (err) {
      const delayMs = Math.ceil(retryDelayMs(this.#runtime, this.#failures++));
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
    this.#cancelTimer = this.#runtime.clock.after(ms, () => {
      this.#state = 'idle';
      this.#wake();
    });
  }

  async #loadOffsets(): Promise<void> {
    const offsets = await journalOf(this.#ctx).ask.offsets(this.#name, this.#types);
    if (this.#setupStatements.length > 0)
      await journalOf(this.#ctx).ask.commitOffsets({
        name: this.#name,
        offsets: [],
        statements: this.#setupStatements,
      });
    this.#setupStatements = [];
    this.#offsets = new Map(this.#types.map((type, index) => [type, offsets[index]!]));
    this.#position = Math.min(...offsets);
  }

  /** Returns the delay until the next read. */
  async #projectPage(): Promise<number> {
    if (this.#offsets === undefined) await this.#loadOffsets();
    const { events, through, shared } = await journalOf(this.#ctx).ask.eventPage(
      this.#name,
      this.#types,
      this.#position,
    );
    if (through === this.#position) return shared ? this.#runtime.settings.persistence.pollMs : Infinity;
    const statements: Statement[][] = [];
    let handled: ProjectedEvent | undefined;
    let erases = false;
    try {
      for (const event of events) {
        if (this.#ctx.signal.aborted || this.#runtime.table.timersOff) return Infinity;
        if (event.position <= this.#offsets!.get(event.type)!) continue;
        statements.push(await this.#project(event));
        handled = event;
        erases ||= event.version === ERASURE.version && statements.at(-1)!.length > 0;
        if (event.position <= this.#oneByOneThrough) break;
      }
    } finally {
      // Commits the events before a failure too, so that they are not handled again.
      if (handled !== undefined) await this.#commitOffsets(handled, statements, erases);
    }
    this.#position = handled?.position ?? through;
    return 0;
  }

  async #project(event: ProjectedEvent): Promise<Statement[]> {
    try {
      return await this.#collectStatements(() => this.#handle(event));
    } catch (cause) {
      if (cause instanceof PersistenceError) throw cause;
      throw new Error(`It threw on event ${event.sequence} of ${describeStream(event)}: ${messageOf(cause)}`, {
        cause,
      });
    }
  }

  async #collectStatements(run: () => unknown): Promise<Statement[]> {
    const statements: Statement[] = [];
    this.statements = statements;
    try {
      await run();
    } finally {
      this.statements = undefined;
    }
    return statements;
  }

  /** @param statements the statements of each event, up to `last` */
  async #commitOffsets(last: ProjectedEvent, statements: Statement[][], erases: boolean): Promise<void> {
    const { position } = last;
    const offsets = Array.from(this.#offsets!, ([type, from]) => ({ type, from, to: Math.max(from, position) }));
    const commit = { name: this.#name, offsets, statements: statements.flat(), erases };
    const moved = await journalOf(this.#ctx)
      .ask.commitOffsets(commit)
      .catch((cause) => {
        if (!(cause instanceof PersistenceError && cause.code === 'STORE_BAD_SQL')) throw cause;
        this.#oneByOneThrough = Math.max(this.#oneByOneThrough, position);
        throw statements.length > 1
          ? cause
          : storeError(`It is held up at event ${last.sequence} of ${describeStream(last)}`, cause);
      });
    if (!moved) throw new PersistenceError('STORE_CONFLICT', 'Another projection of that name has moved its offset');
    for (const { type, to } of offsets) this.#offsets!.set(type, to);
  }
}
