/** A thread that holds the write lock of a new file for a moment, as one does that is switching it to WAL. */
import { parentPort, workerData } from 'node:worker_threads';
import Database from 'better-sqlite3';

const database = new Database(workerData).exec('BEGIN IMMEDIATE');
parentPort.postMessage('locked');
setTimeout(() => database.close(), 200);
