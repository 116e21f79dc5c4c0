import { describe, expect, test } from 'vitest';
import { load } from './fixtures.ts';

describe('mailboxes', () => {
  const settings = load(`
    fast.mailbox-type = akka.dispatch.SingleConsumerOnlyUnboundedMailbox
    corecast.small-mailbox { mailbox-type = akka.dispatch.BoundedMailbox, mailbox-capacity = 10 }
    slip.mailbox-typ = unbounded`);

  test.each(['fast', 'default-mailbox', 'akka.actor.default-mailbox', 'unbounded'])('%s is unbounded', (id) => {
    expect(settings.mailbox(id).capacity).toBe(Infinity);
  });

  test("Akka's bounded mailbox keeps its capacity", () => {
    expect(settings.mailbox('small-mailbox')).toMatchObject({ capacity: 10, overflow: 'wait', prioritized: false });
  });

  test.each([
    ['slip', 'did you mean mailbox-type?'],
    ['fsat', 'unknown mailbox "fsat"; did you mean fast?'],
  ])('%s is refused', (id, problem) => {
    expect(() => settings.mailbox(id)).toThrow(problem);
  });
});

describe("a dispatcher's mailbox-requirement", () => {
  const BOUNDED = '"akka.dispatch.BoundedMessageQueueSemantics"';
  const small = 'small { mailbox-type = bounded, mailbox-capacity = 5 }';

  test.each([
    [BOUNDED, `requirements { ${BOUNDED} = small }`],
    [BOUNDED, 'bounded-queue-based.mailbox-capacity = 5'],
    ['"com.acme.Semantics"', 'requirements { "com.acme.Semantics" = small }'],
  ])('%s follows %s', (requirement, section) => {
    const settings = load(`${small}, d.mailbox-requirement = ${requirement}, akka.actor.mailbox { ${section} }`);
    expect(settings.dispatcher('d').mailbox.capacity).toBe(5);
  });

  test('is refused if it is mapped to no mailbox', () => {
    const settings = load(`d.mailbox-requirement = ${BOUNDED}\nakka.actor.mailbox.requirements.${BOUNDED} = nowhere`);
    expect(() => settings.dispatcher('d')).toThrow(/app\.conf:2:.*found "nowhere"/);
  });
});
