import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

export interface Search {
  readonly text: string;
}

/** The start of the path of another member's actor. The member's name follows. */
export const REMOTE_PREFIX = '/remote/';

export const SearchContext = createContext<(search: Search) => void>(() => {});

/** Escapes control characters, which are invisible or could reverse the direction of the text. */
export function printable(text: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, escaped);
}

/** An actor's path. A click searches for the actor in the tree. */
export function ActorLink({ path }: { path: string }) {
  const searchFor = useContext(SearchContext);
  const cut = ['/user/', REMOTE_PREFIX].find((start) => path.startsWith(start))?.length ?? 0;
  return (
    <button
      type="button"
      class="name"
      title={printable(path)}
      onClick={() => searchFor({ text: path.replace(/…$/, '') })}
    >
      <span class="faint">{path.slice(0, cut)}</span>
      {printable(path.slice(cut))}
    </button>
  );
}
