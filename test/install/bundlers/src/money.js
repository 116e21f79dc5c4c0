export class Money {
  static module = import.meta.url;

  constructor(cents) {
    this.cents = cents;
  }
}

export class OutOfStock extends Error {
  static module = import.meta.url;
  name = this.constructor.name;
}
