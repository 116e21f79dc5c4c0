/**
 * Notices when a SQLite connection can no longer trust its files.
 *
 * A connection holds POSIX locks on the database and on its `-shm` file for as long as it is open. They tell any other
 * process that it is not the last user. But a process loses its locks on a file when it closes any descriptor of that
 * file, as copying it does, and SQLite never learns of that. The next process to close the database then deletes the
 * log, and what is committed to the deleted log is gone at a crash.
 *
 * Linux lists a descriptor's locks in /proc, and lost locks never come back by themselves. So if they are there after a
 * commit, they were there throughout it, and no other process can have missed it. Elsewhere only the files' identities
 * can be compared, which leaves the moment between another process's last checkpoint and its deleting the log.
 */
import { type BigIntStats, closeSync, fstatSync, openSync, readdirSync, readSync, statSync } from 'node:fs';

/** Where SQLite's two lasting locks end: the shared range of the database, and the dead-man switch of `-shm`. */
const DATABASE_LOCK = ' 1073742335\n';
const SHM_LOCK = ' 128\n';

const listing = Buffer.alloc(4096);

interface Lock {
  /** An open file in /proc/self/fdinfo. */
  readonly info: number;
  readonly end: string;
}

export class SqliteFiles {
  readonly #path: string;
  readonly #database: BigIntStats | undefined;
  readonly #log: BigIntStats | undefined;
  readonly #shm: BigIntStats | undefined;
  readonly #locks: Lock[];

  /** @param path as SQLite has resolved it, of a database in WAL mode that a connection has just read */
  constructor(path: string) {
    this.#path = path;
    [this.#database, this.#log, this.#shm] = ['', '-wal', '-shm'].map((suffix) => this.#stat(suffix));
    this.#locks = [...findLock(this.#database, DATABASE_LOCK), ...findLock(this.#shm, SHM_LOCK)];
  }

  /** False where the system does not list locks, and if the connection has joined one that has lost them. */
  get locksFound(): boolean {
    return this.#locks.length === 2;
  }

  get locksLost(): boolean {
    return !this.#locks.every(isHeld);
  }

  get databaseGone(): boolean {
    return !isSame(this.#stat(''), this.#database);
  }

  get logGone(): boolean {
    return !isSame(this.#stat('-wal'), this.#log) || !isSame(this.#stat('-shm'), this.#shm);
  }

  /** Whether another process may delete, or have deleted, the log without the commit that has just been made. */
  get mayMissCommit(): boolean {
    return this.locksFound ? this.locksLost : this.logGone;
  }

  /** Whether the log's path may lead to commits of another process, which this one does not know of. */
  get mayBeOvertaken(): boolean {
    const log = this.#stat('-wal');
    return this.locksLost || (log !== undefined && !isSame(log, this.#log));
  }

  close(): void {
    for (const { info } of this.#locks.splice(0)) closeSync(info);
  }

  #stat(suffix: string): BigIntStats | undefined {
    return statSync(this.#path + suffix, { bigint: true, throwIfNoEntry: false });
  }
}

function isSame(a: BigIntStats | undefined, b: BigIntStats | undefined): boolean {
  return a !== undefined && a.ino === b?.ino && a.dev === b.dev;
}

function findLock(file: BigIntStats | undefined, end: string): Lock[] {
  for (const descriptor of attempt(() => readdirSync('/proc/self/fdinfo')) ?? []) {
    const opened = attempt(() => fstatSync(Number(descriptor), { bigint: true }));
    const info = isSame(opened, file) ? attempt(() => openSync(`/proc/self/fdinfo/${descriptor}`, 'r')) : undefined;
    if (info === undefined) continue;
    if (isHeld({ info, end })) return [{ info, end }];
    closeSync(info);
  }
  return [];
}

function isHeld({ info, end }: Lock): boolean {
  const length = attempt(() => readSync(info, listing, 0, listing.length, 0)) ?? 0;
  return listing.subarray(0, length).includes(end);
}

/** There may be no /proc, and another thread may close a descriptor at any time. */
function attempt<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch {
    return undefined;
  }
}
