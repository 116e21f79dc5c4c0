import pg from 'pg';

export async function storedEvents(url) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    const { rows } = await client.query('SELECT id, sequence::int, data FROM corecast_events ORDER BY position');
    return rows.map(({ data, ...row }) => ({ ...row, ...JSON.parse(data) }));
  } finally {
    await client.end();
  }
}

/** Holds the store against what the askers were told. Returns what is wrong, each beginning with its kind. */
export function audit({ events, commands, spells }) {
  const ids = new Set([...events, ...commands].map(({ id }) => id));
  return [...ids].flatMap((id) => {
    const own = events.filter((event) => event.id === id);
    const faults = [
      ...lost(id, own, commands),
      ...repeated(own),
      ...forked(own),
      ...reordered(id, own, commands),
      ...overlapping(spells.filter((spell) => spell.id === id)),
    ];
    return faults.map((fault) => `${fault} (${id})`);
  });
}

function* lost(id, events, commands) {
  const bySequence = new Map(events.map(({ sequence, command }) => [sequence, command]));
  for (const { number, outcome } of commands) {
    const place = outcome.value?.find((each) => each.id === id);
    if (place !== undefined && bySequence.get(place.sequence) !== number) yield `lost: command ${number}`;
  }
}

function* repeated(events) {
  const seen = new Set();
  for (const { command } of events) {
    if (seen.has(command)) yield `twice: command ${command}`;
    seen.add(command);
  }
}

/** Each writer knew all before it, and none wrote again after another had. */
function* forked(events) {
  const replaced = new Set();
  for (const [index, { activation, after }] of events.entries()) {
    if (after !== index || replaced.has(activation)) yield `forked: event ${index + 1}`;
    if (index > 0 && events[index - 1].activation !== activation) replaced.add(events[index - 1].activation);
  }
}

function* reordered(id, events, commands) {
  const last = new Map();
  for (const { command } of events) {
    const { sender, id: recipient } = commands[command];
    if (recipient !== id) continue;
    if (last.get(sender) > command) yield `reordered: command ${command}`;
    last.set(sender, command);
  }
}

/** The store would hide a second activation, by refusing its writes. */
function* overlapping(spells) {
  const sorted = spells.toSorted((a, b) => a.from - b.from || a.to - b.to);
  for (const [index, { from }] of sorted.entries()) {
    if (index > 0 && from < sorted[index - 1].to) yield `overlap: at ${from}`;
  }
}

/** For each kind of fault, the records with one put in. */
export function falsified({ events, commands, spells }) {
  const { number, id } = commands.find(({ outcome }) => outcome.value !== undefined);
  const event = events.find((each) => each.command === number && each.id === id);
  const later = commands.findLast((each) => each.id === id && each.sender === commands[number].sender);
  const spell = spells.find(({ from, to }) => to > from + 1);
  const withEvents = (others) => ({ events: others, commands, spells });
  return {
    lost: withEvents(events.filter((each) => each !== event)),
    twice: withEvents([...events, event]),
    forked: withEvents([...events, { ...event, activation: 'another' }]),
    reordered: withEvents([{ ...event, command: later.number }, ...events]),
    overlap: { events, commands, spells: [...spells, { ...spell, from: spell.from + 1 }] },
  };
}
