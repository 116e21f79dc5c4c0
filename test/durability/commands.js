/** A command is a number, from which all that it stores follows. */
export const AUDITORS = ['auditor-0', 'auditor-1', 'auditor-2'];

export const auditorOf = (command) => AUDITORS[command % AUDITORS.length];

export const hasReminder = (command) => command % 5 === 0;

/** From one to four events, for one commit. */
export function partsOf(command) {
  return Array.from({ length: 1 + (command % 4) }, (_, part) => `booked ${command} ${part}`);
}
