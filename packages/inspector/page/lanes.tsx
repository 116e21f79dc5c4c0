import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { bytes, compact, whole } from '../src/figures.js';
import type { Lane } from '../src/frame.js';
import { Chart } from './chart.js';
import { byDispatcher, type History, type Load, type Moment, totalOf } from './history.js';
import { hueOf } from './hues.js';
import { Figure, Section } from './layout.js';
import { plain } from './name.js';

/** A dispatcher with more threads starts folded. */
const MAX_UNFOLDED = 8;
/** A shorter hold is ordinary work, and would only flicker. */
const HELD_MS = 1000;

export function Lanes({ threads, history }: { threads: readonly Lane[]; history: History }) {
  return (
    <Section id="threads" title="Threads" aside="How busy each was in the last minute">
      <table>
        <thead>
          <tr>
            <th class="label">Thread</th>
            <td />
            <th class="figure">Busy</th>
            <th class="figure">Msg/s</th>
            <th class="figure">Queued</th>
            <th class="figure minor">Actors</th>
            <th class="figure minor">Heap</th>
            <th class="figure minor">Overflow</th>
          </tr>
        </thead>
        {byDispatcher(threads).map(([dispatcher, lanes]) => (
          <Dispatcher key={dispatcher} dispatcher={dispatcher} lanes={lanes} history={history} />
        ))}
      </table>
    </Section>
  );
}

function Dispatcher({ dispatcher, lanes, history }: { dispatcher: string; lanes: Lane[]; history: History }) {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? lanes.length <= MAX_UNFOLDED;
  const isAlone = lanes.length === 1;
  const shown = isOpen || isAlone ? lanes : lanes.filter(isHeld);
  return (
    <tbody class={hueOf(dispatcher)}>
      {!isAlone && (
        <Row
          kind="dispatcher"
          load={totalOf(lanes)}
          label={
            <button type="button" class="fold" aria-expanded={isOpen} onClick={() => setChoice(!isOpen)}>
              {plain(dispatcher)}
            </button>
          }
        >
          {!isOpen && <Busyness history={history} of={({ dispatchers }) => dispatchers.get(dispatcher)} />}
        </Row>
      )}
      {!isOpen && !isAlone && <Overview lanes={lanes} />}
      {shown.map((lane) => (
        <Row
          key={lane.thread}
          kind={`lane ${isAlone ? 'alone' : ''} ${isHeld(lane) ? 'held' : ''}`}
          load={lane}
          label={<Label lane={lane} isAlone={isAlone} />}
        >
          <Busyness history={history} of={({ threads }) => threads.get(lane.thread)} />
        </Row>
      ))}
    </tbody>
  );
}

function Row(props: { kind: string; load: Load; label: ComponentChildren; children: ComponentChildren }) {
  const { kind, load, label, children } = props;
  return (
    <tr class={kind}>
      <th scope="row">{label}</th>
      <td class="track">{children}</td>
      <Figure of={Math.round(100 * load.utilization)} as={(percent) => `${percent}%`} />
      <Figure of={load.perSecond} as={compact} />
      <Figure of={load.queued} as={compact} />
      <Figure of={load.actors} as={compact} kind="minor" />
      <Figure of={load.heapBytes} as={bytes} kind="minor" />
      <Figure of={load.overflowBytes} as={bytes} kind="minor" />
    </tr>
  );
}

function Label({ lane, isAlone }: { lane: Lane; isAlone: boolean }) {
  return (
    <span title={plain(lane.thread)}>
      {plain(isAlone ? lane.thread : lane.thread.replace(`${lane.dispatcher}-`, 'thread '))}
      {isHeld(lane) && <span class="hold"> held {whole(lane.blocked!.ms / 1000)} s</span>}
    </span>
  );
}

function Busyness({ history, of }: { history: History; of: (moment: Moment) => Load | undefined }) {
  return <Chart history={history} value={(moment) => of(moment)?.utilization} max={1} />;
}

/** A column for each thread of a folded dispatcher, so that one that is busier than the rest still shows. */
function Overview({ lanes }: { lanes: readonly Lane[] }) {
  return (
    <tr class="overview">
      <th scope="row">{lanes.length} threads, now</th>
      <td>
        <div aria-hidden="true">
          {lanes.map((lane) => (
            <span key={lane.thread} class={isHeld(lane) ? 'held' : undefined} title={plain(lane.thread)}>
              <span style={{ height: `${100 * lane.utilization}%` }} />
            </span>
          ))}
        </div>
      </td>
    </tr>
  );
}

function isHeld({ blocked }: Lane): boolean {
  return blocked !== undefined && blocked.ms >= HELD_MS;
}
