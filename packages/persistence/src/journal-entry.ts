/** The module from which other threads load the journal's classes. */
export { Journal, JournalWatchdog } from './journal/journal.js';
export { QueryRunner } from './journal/query-runner.js';
export { Receipt } from './journal/receipt.js';
