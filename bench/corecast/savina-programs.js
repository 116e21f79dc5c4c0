/** The workloads that compute a result. */
import { Actor } from 'corecast';
import { explore, forEachTransfer } from '../workloads/savina.js';
import { Coordinator, NumberedChild } from './coordinator.js';

export class Banking extends Coordinator {
  static module = import.meta.url;

  async begin(sizes) {
    const accounts = this.spawnChildren(Account, sizes.accounts);
    forEachTransfer(sizes, (from, to, amount) => accounts[from].tell.pay(accounts[to], amount));
    await this.gather(sizes.transfers);
    for (const account of accounts) account.tell.audit();
    return this.gather(accounts.length);
  }
}

export class Account extends NumberedChild {
  static module = import.meta.url;
  #balance = 0;

  async pay(to, amount) {
    this.#balance -= amount;
    await to.ask.credit(amount);
    this.ctx.parent.tell.report(1);
  }

  credit(amount) {
    this.#balance += amount;
  }

  audit() {
    this.ctx.parent.tell.report(this.id * this.#balance);
  }
}

export class NQueens extends Coordinator {
  static module = import.meta.url;
  #workers = [];
  #sent = 0;
  #answered = 0;
  #solutions = 0;

  begin({ workers, size, splitRows }) {
    this.#workers = this.spawnChildren(NQueensWorker, workers, { size, splitRows });
    this.#handOut([]);
    return this.gather(1);
  }

  found({ boards, solutions }) {
    this.#solutions += solutions;
    for (const board of boards) this.#handOut(board);
    if (++this.#answered === this.#sent) this.report(this.#solutions);
  }

  #handOut(board) {
    this.#workers[this.#sent++ % this.#workers.length].tell.explore(board);
  }
}

export class NQueensWorker extends NumberedChild {
  static module = import.meta.url;

  explore(board) {
    this.ctx.parent.tell.found(explore(this.sizes, board));
  }
}

export class Skynet extends Coordinator {
  static module = import.meta.url;

  begin({ leaves }) {
    this.ctx.spawn(SkynetNode, { args: [0, leaves] });
    return this.gather(1);
  }
}

export class SkynetNode extends Actor {
  static module = import.meta.url;
  #left = 10;
  #total = 0;

  constructor(first, leaves) {
    super();
    if (leaves === 1) {
      this.#finish(first);
      return;
    }
    const share = leaves / 10;
    for (let child = 0; child < 10; child++) this.ctx.spawn(SkynetNode, { args: [first + child * share, share] });
  }

  report(value) {
    this.#total += value;
    if (--this.#left === 0) this.#finish(this.#total);
  }

  #finish(total) {
    this.ctx.parent.tell.report(total);
    this.ctx.stop();
  }
}
