import { expect, vi } from 'vitest';
import { ACCOUNTS } from './client.js';
import { AUDITORS, auditorOf, hasReminder, partsOf } from './commands.js';

/** Until no reminder and no delivery waits. It wakes no entity, so they have to do that themselves. */
export function drained(service) {
  const waiting = () => service.call('query', 'SELECT method FROM corecast_messages LIMIT 1');
  return vi.waitFor(async () => expect(await waiting()).toEqual([]), { timeout: 50_000, interval: 20 });
}

/** Holds what a service has against what the client was told. Returns the set of commands that are stored. */
export async function audit(service, client) {
  await drained(service);
  await service.call('caughtUp');
  const logs = new Map();
  for (const id of [...ACCOUNTS, ...AUDITORS]) logs.set(id, await service.call('events', id));

  const stored = ACCOUNTS.flatMap((account) => {
    const commands = checkCommands(account, logs.get(account), client);
    checkReminders(account, logs.get(account), commands);
    checkDeliveries(account, logs, commands);
    return commands;
  });
  await checkProjection(service, logs);
  return new Set(stored);
}

const commandOf = (event) => Number(event.split(' ')[1]);

function checkCommands(account, events, client) {
  const booked = events.filter((event) => event.startsWith('booked'));
  const commands = [...new Set(booked.map(commandOf))];
  expect(booked, `${account} has each command whole, and once`).toEqual(commands.flatMap(partsOf));
  const misplaced = [...client.commands.entries()].filter(
    ([command, { account: to, length }]) =>
      to === account && length !== undefined && events[length - 1] !== partsOf(command).at(-1),
  );
  expect(misplaced, `${account} has each acknowledged command where the answer said`).toEqual([]);
  const strays = commands.filter((command) => client.commands[command]?.account !== account);
  expect(strays, `${account} has only its own commands`).toEqual([]);
  return commands;
}

function checkReminders(account, events, commands) {
  const reminded = events.filter((event) => event.startsWith('reminded')).map(commandOf);
  expect(reminded.sort(), `each reminder of ${account} took effect once`).toEqual(commands.filter(hasReminder).sort());
}

function checkDeliveries(account, logs, commands) {
  for (const auditor of AUDITORS) {
    const noted = logs.get(auditor).filter((event) => event.startsWith(`${account} `));
    const sent = commands.filter((command) => auditorOf(command) === auditor);
    expect(noted.map(commandOf), `${auditor} got what ${account} sent, once and in order`).toEqual(sent);
  }
}

async function checkProjection(service, logs) {
  const rows = await service.call('query', 'SELECT id, sequence, event FROM ledger ORDER BY position');
  for (const [id, events] of logs) {
    const projected = rows.filter((row) => row.id === id).map(({ sequence, event }) => `${sequence}: ${event}`);
    const expected = events.map((event, index) => `${index + 1}: ${event}`);
    expect(projected, `the projection has each event of ${id} once`).toEqual(expected);
  }
}
