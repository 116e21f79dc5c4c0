/** In a module of its own, which the gateway's thread has to load. */
export class Rarity {
  static module = import.meta.url;
  static typeName = 'rarity';
  carats = 3;
}
