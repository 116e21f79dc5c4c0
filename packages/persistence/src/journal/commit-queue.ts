import type { Commit, Stream } from '../store/store.js';
import type { StoreConnection } from './store-connection.js';

/** Estimates of the size beyond which a larger transaction saves nothing and only delays other work. */
const MAX_BATCH_COMMITS = 2000;
const MAX_BATCH_CHARS = 16 * 1024 * 1024;

interface PendingCommit {
  readonly commit: Commit;
  outcome: Promise<boolean>;
  resolve(stored: boolean): void;
  reject(error: unknown): void;
}

/** Group commit: the commits that arrive during one write share the next transaction, and so one disk sync. */
export class CommitQueue {
  readonly #connection: StoreConnection;
  readonly #defer: (write: () => void) => void;
  readonly #onWritten: (commits: readonly Commit[]) => void;
  readonly #pending: PendingCommit[] = [];
  #busy = false;
  /** The last unfinished commit for each id. Ignoring the type at worst makes a recovery wait needlessly. */
  readonly #lastById = new Map<string, Promise<boolean>>();

  /** @param defer runs `write` after the commits that are already in the journal's mailbox have been added */
  constructor(
    connection: StoreConnection,
    defer: (write: () => void) => void,
    onWritten: (commits: readonly Commit[]) => void,
  ) {
    this.#connection = connection;
    this.#defer = defer;
    this.#onWritten = onWritten;
  }

  add(commit: Commit): Promise<boolean> {
    const pending = { commit } as PendingCommit;
    pending.outcome = new Promise((resolve, reject) => {
      pending.resolve = resolve;
      pending.reject = reject;
    });
    this.#pending.push(pending);
    this.#lastById.set(commit.id, pending.outcome);
    this.#schedule();
    return pending.outcome;
  }

  /** Resolves once the stream's unfinished commits have settled. Returns undefined if there are none. */
  whenWritten({ id }: Stream): Promise<unknown> | undefined {
    return this.#lastById.get(id)?.catch(() => {});
  }

  #schedule(): void {
    if (this.#busy || this.#pending.length === 0) return;
    this.#busy = true;
    this.#defer(() => void this.#write());
  }

  async #write(): Promise<void> {
    const batch = this.#takeBatch();
    const commits = batch.map(({ commit }) => commit);
    try {
      const outcomes = await this.#connection.use((store) => store.commit(commits));
      for (const [index, { resolve }] of batch.entries()) resolve(outcomes[index]!);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
    for (const { commit, outcome } of batch)
      if (this.#lastById.get(commit.id) === outcome) this.#lastById.delete(commit.id);
    this.#busy = false;
    // A failed batch is reported too, since it may have been stored anyway.
    this.#onWritten(commits);
    this.#schedule();
  }

  #takeBatch(): PendingCommit[] {
    let [count, chars] = [0, 0];
    while (count < this.#pending.length && count < MAX_BATCH_COMMITS && chars < MAX_BATCH_CHARS) {
      const { events, snapshot = '' } = this.#pending[count++]!.commit;
      chars += snapshot.length;
      for (const event of events) chars += event.length;
    }
    return this.#pending.splice(0, count);
  }
}
