import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

export interface Search {
  readonly text: string;
}

/** How the path of another member's actor begins. That member's name follows. */
export const REMOTE = '/remote/';

export const SearchFor = createContext<(search: Search) => void>(() => {});

/** Shows what could turn the line around, or would not be seen, as its escape. */
export function plain(text: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, escaped);
}

/** An actor's path, which looks the actor up in the tree. */
export function Name({ path }: { path: string }) {
  const searchFor = useContext(SearchFor);
  const cut = ['/user/', REMOTE].find((start) => path.startsWith(start))?.length ?? 0;
  return (
    <button type="button" class="name" title={plain(path)} onClick={() => searchFor({ text: path.replace(/…$/, '') })}>
      <span class="faint">{path.slice(0, cut)}</span>
      {plain(path.slice(cut))}
    </button>
  );
}
