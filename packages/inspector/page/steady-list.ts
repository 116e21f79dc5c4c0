import type { RefObject } from 'preact';
import { useRef } from 'preact/hooks';

export interface SteadyRow<T> {
  readonly key: string;
  readonly item: T;
  /** Whether it is no longer in the list, and is shown with its last figures. */
  readonly isGone: boolean;
}

/** Bounds a list that is held for long. */
const MAX_ROWS = 200;

/**
 * Keeps the rows of a live list in place while someone points at it, has the focus in it or has scrolled a part of it. A
 * browser takes the focus and the scroll position from an element that moves. Figures still change, and new rows go last.
 */
export function useSteadyList<T, E extends HTMLElement>(
  items: readonly T[],
  keyOf: (item: T) => string,
): { ref: RefObject<E>; rows: readonly SteadyRow<T>[]; isHeld: boolean } {
  const ref = useRef<E>(null);
  const shown = useRef<readonly SteadyRow<T>[]>([]);
  const current = new Map(items.map((item) => [keyOf(item), item]));
  const isHeld = ref.current !== null && isInUse(ref.current);
  const kept = isHeld ? shown.current : [];
  const keys = new Set(kept.map(({ key }) => key));
  shown.current = [
    ...kept.map(({ key, item }) => ({ key, item: current.get(key) ?? item, isGone: !current.has(key) })),
    ...[...current].filter(([key]) => !keys.has(key)).map(([key, item]) => ({ key, item, isGone: false })),
  ].slice(0, Math.max(MAX_ROWS, items.length));
  return { ref, rows: shown.current, isHeld };
}

function isInUse(list: HTMLElement): boolean {
  // On a touch screen, whatever was tapped last counts as hovered.
  const isPointedAt = matchMedia('(hover: hover)').matches && list.matches(':hover');
  return (
    isPointedAt || list.matches(':focus-within') || [...list.querySelectorAll('*')].some((each) => each.scrollTop > 0)
  );
}
