import type { Commit } from '../store/store.js';
import type { Gateway } from './gateway.js';

/** Guesses. Past them a larger transaction saves nothing, and only keeps others waiting. */
const GROUP_COMMITS = 2000;
const GROUP_CHARS = 16 * 1024 * 1024;

interface Waiting {
  readonly commit: Commit;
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

  /** @param inTurn calls back once the commits that have reached the thread have been added */
  constructor(gateway: Gateway, inTurn: (write: () => void) => void, onStored: (commits: readonly Commit[]) => void) {
    this.#gateway = gateway;
    this.#inTurn = inTurn;
    this.#onStored = onStored;
  }

  add(commit: Commit): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ commit, resolve, reject });
      this.#schedule();
    });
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
    this.#busy = false;
    // Also after a failure, since they may have been stored all the same.
    this.#onStored(commits);
    this.#schedule();
  }

  #takeGroup(): Waiting[] {
    let [count, chars] = [0, 0];
    while (count < this.#waiting.length && count < GROUP_COMMITS && chars < GROUP_CHARS) {
      for (const event of this.#waiting[count++]!.commit.events) chars += event.length;
    }
    return this.#waiting.splice(0, count);
  }
}
