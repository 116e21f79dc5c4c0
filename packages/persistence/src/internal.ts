/** What the test kit, the cluster and the stores' tests build on. None of it is exported to programs. */

export { isPersistent } from './actors/persistent.js';
export { Journal, namesRequired } from './journal/journal.js';
export { Receipt } from './journal/receipt.js';
export { substituteStore } from './journal/store-connection.js';
export { deleteToken, readToken, writeToken } from './operations.js';
export { MemoryStore } from './store/memory-store.js';
export { openStore } from './store/open-store.js';
export { decodeValue, encodeExactly, encodeValue } from './store/value-codec.js';
