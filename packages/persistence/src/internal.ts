/** What the test kit, the cluster, the command and the stores' tests build on. None of it is exported to programs. */

export { isPersistent } from './actors/persistent.js';
export { Journal, namesRequired } from './journal/journal.js';
export { Receipt } from './journal/receipt.js';
export { asPersistenceError, substituteStore } from './journal/store-connection.js';
export { deleteToken, readToken, writeToken } from './operations.js';
export { MemoryStore } from './store/memory-store.js';
export { openStore } from './store/open-store.js';
export { FORMAT } from './store/schema.js';
export { backUpSqlite } from './store/sqlite-backup.js';
export { SqliteStore } from './store/sqlite-store.js';
export { allPages, ERASURE } from './store/store.js';
export { describeMessages } from './store/stored-message.js';
export { decodeValue, encodeExactly, encodeValue } from './store/value-codec.js';
