import { Money } from '../money.js';

export class Receipt {
  static module = import.meta.url;

  constructor(cents) {
    this.cents = cents;
  }

  doubled() {
    return new Money(this.cents * 2);
  }
}
