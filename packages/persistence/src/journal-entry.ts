/** Where a thread finds the classes that it is sent. */
export { Journal, Keeper } from './journal/journal.js';
export { Receipt } from './journal/receipt.js';
