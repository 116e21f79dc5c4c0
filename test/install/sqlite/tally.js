import { EventSourced, Projection } from 'corecast/persistence';

export class Tally extends EventSourced {
  static module = import.meta.url;
  static typeName = 'tally';

  initialState() {
    return [];
  }

  apply(words, word) {
    return [...words, word];
  }

  async add(word) {
    await this.persist(word);
    return this.state;
  }
}

export class Words extends Projection {
  static module = import.meta.url;
  static typeName = 'words';
  static sources = [Tally];

  preStart() {
    this.sql('CREATE TABLE IF NOT EXISTS words (word TEXT)');
  }

  handle(word) {
    this.sql('INSERT INTO words VALUES ($1)', word);
  }
}
