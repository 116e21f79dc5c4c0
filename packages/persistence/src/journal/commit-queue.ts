import type { Commit, Stream } from '../store/store.js';
import type { Gateway } from './gateway.js';

/** Guesses. Past them a larger transaction saves nothing, and only keeps others waiting. */
const GROUP_COMMITS = 2000;
const GROUP_CHARS = 16 * 1024 * 1024;

interface Waiting {
  readonly commit: Commit;
  outcome: Promise<boolean>;
  resolve(stored: boolean): void;
  reject(error: unknown): void;
}

/** Writes commits in groups, with one wait for the disk each. All that come during a write share the next. */
export class CommitQueue {
  readonly #gateway: Gateway;
  readonly #inTurn: (write: () => void) => void;
  readonly #onStored: (commits: readonly Commit[]) => void;
  readonly #waiting: Waiting[] = [];
  #busy = false;
  /** The last commit of each id that has one under way. The type is left out, which at worst makes a reader wait. */
  readonly #lastById = new Map<string, Promise<boolean>>();

  /** @param inTurn calls back once the commits that have reached the thread have been added */
  constructor(gateway: Gateway, inTurn: (write: () => void) => void, onStored: (commits: readonly Commit[]) => void) {
    this.#gateway = gateway;
    this.#inTurn = inTurn;
    this.#onStored = onStored;
  }

  add(commit: Commit): Promise<boolean> {
    const waiting = { commit } as Waiting;
    waiting.outcome = new Promise((resolve, reject) => {
      waiting.resolve = resolve;
      waiting.reject = reject;
    });
    this.#waiting.push(waiting);
    this.#lastById.set(commit.id, waiting.outcome);
    this.#schedule();
    return waiting.outcome;
  }

  /** Resolves once the stream's commits so far have ended. Undefined if it has none under way. */
  whenWritten({ id }: Stream): Promise<unknown> | undefined {
    return this.#lastById.get(id)?.catch(() => {});
  }

  #schedule(): void {
    if (this.#busy || this.#waiting.length === 0) return;
    this.#busy = true;
    this.#inTurn(() => void this.#write());
  }

  async #write(): Promise<void> {
    const group = this.#takeGroup();
    const commits = group.map(({ commit }) => commit);
    try {
      const outcomes = await this.#gateway.use((store) => store.commit(commits));
      for (const [index, { resolve }] of group.entries()) resolve(outcomes[index]!);
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
    for (const { commit, outcome } of group)
      if (this.#lastById.get(commit.id) === outcome) this.#lastById.delete(commit.id);
    this.#busy = false;
    // Also after a failure, since they may have been stored all the same.
    this.#onStored(commits);
    this.#schedule();
  }

  #takeGroup(): Waiting[] {
    let [count, chars] = [0, 0];
    while (count < this.#waiting.length && count < GROUP_COMMITS && chars < GROUP_CHARS) {
      const { events, snapshot = '' } = this.#waiting[count++]!.commit;
      chars += snapshot.length;
      for (const event of events) chars += event.length;
    }
    return this.#waiting.splice(0, count);
  }
}
