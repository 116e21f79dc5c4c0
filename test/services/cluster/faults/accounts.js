import { randomUUID } from 'node:crypto';
import { EventSourced } from 'corecast/persistence';

/** Its state is the number of its events. Each says which activation wrote it, and what state that had. */
export class Account extends EventSourced {
  static module = import.meta.url;
  static typeName = 'account';
  #activation = randomUUID();
  /** When each of its handlers began. The members share the machine's clock. */
  #begins = [];

  initialState() {
    return 0;
  }

  apply(count) {
    return count + 1;
  }

  async book(command) {
    this.#begins.push(Date.now());
    return [await this.#store(command)];
  }

  /** Keeps its mailbox closed while another entity, most likely on another member, answers. */
  async refer(command, to) {
    this.#begins.push(Date.now());
    const places = await this.ctx.entity(Account, to).ask.book(command);
    return [...places, await this.#store(command)];
  }

  where() {
    return this.ctx.config.getString('corecast.cluster.member');
  }

  postStop() {
    this.ctx.log.info({ spell: { id: this.persistenceId, begins: this.#begins } }, 'Stopped');
  }

  async #store(command) {
    await this.persist({ command, activation: this.#activation, member: this.where(), after: this.state });
    return { id: this.persistenceId, sequence: this.state };
  }
}

export class Treasurer extends Account {
  static module = import.meta.url;
  static typeName = 'treasurer';
}
