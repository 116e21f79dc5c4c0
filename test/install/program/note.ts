import { Durable } from 'corecast/persistence';

export class Note extends Durable<string> {
  static module = import.meta.url;
  static typeName = 'note';

  protected initialState(): string {
    return '';
  }

  write(text: string): Promise<void> {
    return this.save(text);
  }

  read(): string {
    return this.state;
  }
}
