/** None of these guards against a repeat, so whatever corecast does twice shows twice. */
import { EventSourced, Projection } from 'corecast/persistence';
import { auditorOf, hasReminder, partsOf } from './commands.js';

/** Its state is the list of its events. */
class Log extends EventSourced {
  static retention = { snapshotEvery: 50 };

  initialState() {
    return [];
  }

  apply(state, event) {
    state.push(event);
    return state;
  }

  events() {
    return this.state;
  }
}

export class Account extends Log {
  static module = import.meta.url;
  static typeName = 'account';

  /** Answers with how many events the account then has. */
  async book(command) {
    this.reliably(Auditor, auditorOf(command)).note(this.persistenceId, command);
    if (hasReminder(command)) this.reminders.once(command, command % 50).remind(command);
    await this.persist(...partsOf(command));
    return this.state.length;
  }

  remind(command) {
    return this.persist(`reminded ${command}`);
  }
}

export class Auditor extends Log {
  static module = import.meta.url;
  static typeName = 'auditor';

  note(account, command) {
    return this.persist(`${account} ${command}`);
  }
}

export class Ledger extends Projection {
  static module = import.meta.url;
  static typeName = 'ledger';
  static sources = [Account, Auditor];

  preStart() {
    this.sql('CREATE TABLE IF NOT EXISTS ledger (position INTEGER, id TEXT, sequence INTEGER, event TEXT)');
  }

  handle(event, { position, id, sequence }) {
    this.sql('INSERT INTO ledger VALUES ($1, $2, $3, $4)', position, id, sequence, event);
  }
}
