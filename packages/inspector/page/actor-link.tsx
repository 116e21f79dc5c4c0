import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

export interface Search {
  readonly text: string;
  /** Whether the text is a whole path, and only that actor is wanted. */
  readonly isPath?: boolean;
}

/** The start of the path of another member's actor. The member's name follows. */
export const REMOTE_PREFIX = '/remote/';
/** How much of a path's end stays visible, if its last name is longer. */
const TAIL_LENGTH = 22;

export const SearchContext = createContext<(search: Search) => void>(() => {});

/** Escapes control characters, which are invisible or could reverse the direction of the text. */
export function printable(text: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, escaped);
}

/** A path that is shortened in the middle if it does not fit, since paths differ at their ends. */
export function Path({ path }: { path: string }) {
  const name = [...path.slice(Math.max(0, path.lastIndexOf('/')))];
  const tail = name.slice(-TAIL_LENGTH).join('');
  return (
    <code class="path">
      <span class={name.length > TAIL_LENGTH ? 'head' : 'head parent'}>
        {printable(path.slice(0, path.length - tail.length))}
      </span>
      <span class="tail">{printable(tail)}</span>
    </code>
  );
}

/** An actor's path. A click shows the actor in the tree, with its whole path. */
export function ActorLink({ path }: { path: string }) {
  const searchFor = useContext(SearchContext);
  // The stats cut a very long path.
  const search = path.endsWith('…') ? { text: path.slice(0, -1) } : { text: path, isPath: true };
  return (
    <button
      type="button"
      class="name"
      title={printable(path)}
      aria-label={printable(path)}
      onClick={() => searchFor(search)}
    >
      <Path path={path} />
    </button>
  );
}
