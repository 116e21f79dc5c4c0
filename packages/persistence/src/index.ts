export { PersistenceError } from '@corecast/core/internal';
export { Durable } from './actors/durable.js';
export { EventSourced, type Retention } from './actors/event-sourced.js';
export type { Reminders } from './actors/persistent.js';
export { type EventInfo, Projection } from './actors/projection.js';
export {
  caughtUp,
  entityIds,
  type OpenJournalOptions,
  openJournal,
  query,
  type StoredMessage,
  type StoredMessageFilter,
  storedMessages,
} from './operations.js';
export type { SqlValue } from './store/store.js';
