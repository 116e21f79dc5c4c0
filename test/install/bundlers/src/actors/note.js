import { Durable } from 'corecast/persistence';

export class Note extends Durable {
  static module = import.meta.url;
  static typeName = 'note';

  initialState() {
    return '';
  }

  async append(text) {
    await this.save(this.state + text);
    return this.state;
  }
}
