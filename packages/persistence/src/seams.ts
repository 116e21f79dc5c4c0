/** For the test kit, the cluster, and the stores' own tests. None of it is exported to programs. */

export { isPersistent } from './actors/persistent.js';
export { substituteStore } from './journal/gateway.js';
export { Journal } from './journal/journal.js';
export { namesRequired } from './journal/named-types.js';
export { Receipt } from './journal/receipt.js';
export { MemoryStore } from './store/memory-store.js';
export { openStore } from './store/open-store.js';
export { decodeValue, encodeExactly, encodeValue } from './stored-value.js';
export { deleteToken, readToken, writeToken } from './tokens.js';
