import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { resourceLimits } from 'node:worker_threads';
import { swapEnv } from '../../flow/actors/jobs.js';
import { createBoard, note } from './board.js';
import { Subject } from './subject.js';

export class Runner extends Subject {
  static module = import.meta.url;
  #churning = false;

  /** Fills the mailboxes of actors on this thread before any of them can run. */
  burst(refs, count, board, busyMs) {
    for (const [index, ref] of refs.entries()) {
      for (let sent = 0; sent < count; sent++) ref.tell.work(board, 'ab'[index], busyMs);
    }
    return this.ctx.detach(Promise.all(refs.map((ref) => ref.ask.echo())));
  }

  work(board, text, busyMs) {
    for (const end = performance.now() + busyMs; performance.now() < end; );
    note(board, text);
  }

  /** Keeps the thread busy with messages until a timer has fired and a file has been read. */
  churnThroughTimerAndIo() {
    this.startChurning();
    const waits = Promise.all([sleep(1, 'timer'), readFile(new URL(import.meta.url)).then(() => 'file')]);
    return this.ctx.detach(waits.finally(() => (this.#churning = false)));
  }

  startChurning() {
    this.#churning = true;
    this.churn();
  }

  async churn() {
    if (this.#churning) this.ctx.self.tell.churn();
  }

  /** Says what a child on the dispatcher had done by the time a `tell` to it returned. */
  tellInline(dispatcher, board) {
    const child = this.spawn({ dispatcher });
    child.tell.note(board, 'handled');
    note(board, 'tell returned');
    return child;
  }

  /** Sends a message to and fro, with a pause at each hop in which no ring or mailbox holds it. */
  async bounce(peer, hops, board) {
    await sleep(1);
    if (hops > 0) peer.tell.bounce(this.ctx.self, hops - 1, board);
    else note(board, 'last hop');
  }

  rejectionFrom(ref, method) {
    return ref.ask[method]().catch((error) => error);
  }

  throwInTimer() {
    setTimeout(() => {
      throw new Error('thrown in a timer');
    });
  }

  floatRejection() {
    Promise.reject(new Error('floating'));
  }

  loopForEver(board = createBoard()) {
    note(board, 'looping');
    for (;;);
  }

  breakpoint() {
    // biome-ignore lint/suspicious/noDebugger: a test attaches a debugger, which must stop here
    debugger;
    return 'resumed';
  }

  swapEnv(name, value) {
    return swapEnv(name, value);
  }

  hoard() {
    for (const kept = []; ; ) kept.push(new Array(10_000).fill(kept.length));
  }

  limits() {
    return { ...resourceLimits };
  }

  readSync(path) {
    return readFileSync(path, 'utf8');
  }

  keepTicking() {
    setInterval(() => {}, 1000);
  }

  print(lines) {
    for (let line = 0; line < lines; line++) console.log(`line ${line}`);
  }
}

/** Notes its stop, so that a test can tell when the tree has gone. */
export class Tenant extends Runner {
  static module = import.meta.url;
  #board;
  #name;

  constructor(board, name) {
    super();
    this.#board = board;
    this.#name = name;
  }

  postStop() {
    this.ctx.log.info(`${this.#name} says goodbye`);
    note(this.#board, `${this.#name} stopped`);
  }
}
