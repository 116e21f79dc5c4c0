/** The pieces that the sections are made of. */
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';

interface SectionProps {
  readonly id: string;
  readonly title: string;
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Section({ id, title, aside, children }: SectionProps) {
  return (
    <section id={id} aria-labelledby={`${id}-title`}>
      <header>
        <h2 id={`${id}-title`}>{title}</h2>
        <div class="aside">{aside}</div>
      </header>
      {children}
    </section>
  );
}

/** A table whose rows have a name and then numbers. It scrolls sideways on a narrow screen. */
export function Table(props: { label: string; headings: readonly string[]; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="scrolls" tabIndex={0}>
      <table class="figures">
        <thead>
          <tr>
            <th>{props.label}</th>
            {props.headings.map((heading, index) => (
              <th key={index} class="number">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </div>
  );
}

/** Shows the first few items of a list, and has a button for the rest. */
export function useCollapsedList<T>(
  items: readonly T[],
  count: number,
): [shown: readonly T[], button: ComponentChildren] {
  const [showsAll, setShowsAll] = useState(false);
  const button = items.length > count && (
    <button type="button" class="more" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
      {showsAll ? 'Show fewer' : `Show all ${items.length}`}
    </button>
  );
  return [showsAll ? items : items.slice(0, count), button];
}

export function Empty({ children }: { children: string }) {
  return <p class="empty">{children}</p>;
}

/** A number in a table. Zero is faint, so that other values stand out. */
export function NumberCell({ of, as, kind = '' }: { of: number; as: (value: number) => string; kind?: string }) {
  return <td class={`number ${kind} ${of === 0 ? 'zero' : ''}`}>{of === 0 ? '0' : as(of)}</td>;
}

export function Bar({ share }: { share: number }) {
  return (
    <span class="bar" aria-hidden="true">
      <span style={{ width: `${100 * Math.min(1, share)}%` }} />
    </span>
  );
}

export function formatTime(at: number): string {
  return new Date(at).toLocaleTimeString('en-GB');
}
