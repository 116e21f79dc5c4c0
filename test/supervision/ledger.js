/**
 * Accounts for every message of a run: sent = handled + dead letters + lost with a thread.
 *
 * Which messages are lost is worked out from the deaths alone, not from what is missing at the end. A message is doomed
 * if its recipient's thread dies while it is open, or had died without its sender having heard. A doomed message must
 * never be handled, and any other must be handled or be a dead letter, once.
 */
export class Ledger {
  totals = { sent: 0, handled: 0, deadLetters: 0, lost: 0 };
  #open = new Map();
  #deaths = [];
  /** The recipients of dead letters that have no number. */
  #blanks = [];
  #lastHandled = new Map();
  #complain;

  constructor(complain) {
    this.#complain = complain;
  }

  /** Enters what a thread sends. Each message has its number as its first argument. */
  follow(stage) {
    const at = stage.peers.at.bind(stage.peers);
    const followed = new WeakSet();
    stage.peers.at = (slot) => {
      const peer = at(slot);
      if (followed.has(peer)) return peer;
      const deliver = peer.deliver.bind(peer);
      peer.deliver = (to, method, args, ...rest) => {
        if (typeof args[0] === 'number') this.#sent(stage, to, args[0]);
        deliver(to, method, args, ...rest);
      };
      followed.add(peer);
      return peer;
    };
  }

  handled(number) {
    const entry = this.#close(number, 'handled');
    if (entry === undefined) return;
    if (entry.doomed) this.#complain(`message ${number} to ${entry.to.path} was handled after its thread died`);
    const pair = `${entry.from.thread} to ${entry.to.id}`;
    if (this.#lastHandled.get(pair) > number) this.#complain(`message ${number} to ${entry.to.path} was overtaken`);
    this.#lastHandled.set(pair, number);
  }

  /** A large message that a pinned thread left unread when it ended comes back without its arguments. */
  deadLetter({ recipient, args: [number] }) {
    if (number === undefined) this.#blanks.push(recipient.id);
    else this.#close(number, 'deadLetters');
  }

  /** Call just before the thread is killed. `stage` is its stage, unless it never ran an actor. */
  killing(slot, stage) {
    this.#deaths.push({ slot, bulletin: Infinity });
    const holdsUnsent = stage?.peers.switchboard.backlogBytes > 0;
    for (const entry of this.#open.values()) {
      if (entry.to.slot === slot) entry.doomed = true;
      // Also inside the thread: what found its ring full, and what it had yet to take back from a pinned thread that ended.
      else if (entry.from === stage && (holdsUnsent || stage.table.isPinned(entry.to.slot))) entry.mayBeLost = true;
    }
  }

  /** The threads learn of the death from the bulletin with this number. */
  announced(slot, bulletin) {
    this.#deaths.find((death) => death.slot === slot && death.bulletin === Infinity).bulletin = bulletin;
  }

  /** Call when nothing is under way. */
  balance() {
    for (const id of this.#blanks.splice(0)) {
      const candidates = [...this.#open].filter(([, { from, to }]) => to.id === id && from.table.isPinned(to.slot));
      const [number] = candidates.find(([, { doomed, mayBeLost }]) => !doomed && !mayBeLost) ?? candidates[0] ?? [];
      this.#close(number, 'deadLetters');
    }
    for (const [number, { to, doomed, mayBeLost }] of this.#open) {
      if (doomed || mayBeLost) this.totals.lost++;
      else this.#complain(`message ${number} to ${to.path} is unaccounted for`);
    }
    this.#open.clear();
  }

  #sent(from, to, number) {
    const doomed = this.#deaths.some(({ slot, bulletin }) => slot === to.slot && from.peers.bulletinsRead < bulletin);
    this.#open.set(number, { from, to, doomed, mayBeLost: false });
    this.totals.sent++;
  }

  #close(number, outcome) {
    const entry = this.#open.get(number);
    if (this.#open.delete(number)) this.totals[outcome]++;
    else this.#complain(`message ${number} counts twice, the second time among the ${outcome}`);
    return entry;
  }
}
