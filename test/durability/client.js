import { EventEmitter, once } from 'node:events';

export const ACCOUNTS = Array.from({ length: 12 }, (_, index) => `account-${index}`);

/** Sends each command once, and remembers what it was told, outside the process under test. */
export class Client {
  /** By command: its `account`, and then the acknowledged `length` of that account, or an `error`. */
  commands = [];
  acknowledged = 0;
  errors = [];
  #answers = new EventEmitter();

  async book(service, account = ACCOUNTS[0]) {
    const entry = { account };
    try {
      entry.length = await service.call('book', account, this.commands.push(entry) - 1);
      this.acknowledged++;
    } catch (error) {
      entry.error = error;
      this.errors.push(error);
      throw error;
    } finally {
      this.#answers.emit('answer');
    }
  }

  bookEach(service, accounts = ACCOUNTS) {
    return Promise.all(accounts.map((account) => this.book(service, account)));
  }

  /** Keeps a command under way for each account. Returns a function that ends this, and waits for the last answers. */
  load(service, accounts = ACCOUNTS) {
    let wanted = true;
    const loops = accounts.map(async (account) => {
      while (wanted && service.alive) await this.book(service, account).catch(() => {});
    });
    return () => {
      wanted = false;
      return Promise.all(loops);
    };
  }

  /** Until so many more commands have been acknowledged. */
  acknowledges(count) {
    const target = this.acknowledged + count;
    return this.until(() => this.acknowledged >= target);
  }

  /** Until so many more have failed. */
  fails(count) {
    const target = this.errors.length + count;
    return this.until(() => this.errors.length >= target);
  }

  async until(holds) {
    while (!holds()) await once(this.#answers, 'answer');
  }
}
