/**
 * Detects that a SQLite connection can no longer trust its files.
 *
 * While a connection is open, it holds POSIX locks on the database and on its `-shm` file. The locks tell other
 * processes that they are not the last user. But a process loses its locks on a file when it closes any descriptor of
 * that file, as copying the file does, and SQLite does not notice. The next process to close the database then deletes
 * the write-ahead log, and a crash loses whatever was committed to the deleted log.
 *
 * Linux lists a descriptor's locks in /proc, and lost locks never come back by themselves. So locks that are listed
 * after a commit were held throughout it, and no other process can have missed the commit. On other systems only the
 * files' inodes can be compared, which misses the moment between another process's last checkpoint and its deletion of
 * the log.
 */
import { type BigIntStats, closeSync, fstatSync, openSync, readdirSync, readSync, statSync } from 'node:fs';

/** The end offsets of SQLite's two long-lived locks: the database's shared range, and the dead-man switch of `-shm`. */
const DATABASE_LOCK_END = ' 1073742335\n';
const SHM_LOCK_END = ' 128\n';

const fdinfoBuffer = Buffer.alloc(4096);

interface Lock {
  /** A descriptor of the file in /proc/self/fdinfo that lists the lock. */
  readonly fdinfo: number;
  readonly end: string;
}

export class SqliteFiles {
  readonly #path: string;
  readonly #database: BigIntStats | undefined;
  readonly #log: BigIntStats | undefined;
  readonly #shm: BigIntStats | undefined;
  readonly #locks: Lock[];

  /**
   * @param path the path as SQLite resolved it. The database must be in WAL mode, and a connection must have just read
   *   it
   */
  constructor(path: string) {
    this.#path = path;
    [this.#database, this.#log, this.#shm] = ['', '-wal', '-shm'].map((suffix) => this.#stat(suffix));
    this.#locks = [...findLock(this.#database, DATABASE_LOCK_END), ...findLock(this.#shm, SHM_LOCK_END)];
  }

  /** False if the system does not list locks, or if the connection shares the files with one that has lost them. */
  get locksFound(): boolean {
    return this.#locks.length === 2;
  }

  get locksLost(): boolean {
    return !this.#locks.every(isHeld);
  }

  get databaseGone(): boolean {
    return !isSameFile(this.#stat(''), this.#database);
  }

  get logGone(): boolean {
    return !isSameFile(this.#stat('-wal'), this.#log) || !isSameFile(this.#stat('-shm'), this.#shm);
  }

  /** Whether another process may delete, or have deleted, the log without the commit that has just been made. */
  get mayLoseCommit(): boolean {
    return this.locksFound ? this.locksLost : this.logGone;
  }

  /** Whether the log file may now contain another process's commits that this connection does not know of. */
  get mayHaveNewerLog(): boolean {
    const log = this.#stat('-wal');
    return this.locksLost || (log !== undefined && !isSameFile(log, this.#log));
  }

  close(): void {
    for (const { fdinfo } of this.#locks.splice(0)) closeSync(fdinfo);
  }

  #stat(suffix: string): BigIntStats | undefined {
    return statSync(this.#path + suffix, { bigint: true, throwIfNoEntry: false });
  }
}

function isSameFile(a: BigIntStats | undefined, b: BigIntStats | undefined): boolean {
  return a !== undefined && a.ino === b?.ino && a.dev === b.dev;
}

function findLock(file: BigIntStats | undefined, end: string): Lock[] {
  for (const descriptor of ignoringErrors(() => readdirSync('/proc/self/fdinfo')) ?? []) {
    const opened = ignoringErrors(() => fstatSync(Number(descriptor), { bigint: true }));
    const fdinfo = isSameFile(opened, file)
      ? ignoringErrors(() => openSync(`/proc/self/fdinfo/${descriptor}`, 'r'))
      : undefined;
    if (fdinfo === undefined) continue;
    if (isHeld({ fdinfo, end })) return [{ fdinfo, end }];
    closeSync(fdinfo);
  }
  return [];
}

function isHeld({ fdinfo, end }: Lock): boolean {
  const length = ignoringErrors(() => readSync(fdinfo, fdinfoBuffer, 0, fdinfoBuffer.length, 0)) ?? 0;
  return fdinfoBuffer.subarray(0, length).includes(end);
}

/** There may be no /proc, and another thread may close a descriptor at any time. */
function ignoringErrors<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch {
    return undefined;
  }
}
