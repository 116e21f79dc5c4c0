// Control characters, line separators and the marks that reorder text on screen.
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const MAX_QUOTE_LENGTH = 200;

/** Escapes what a terminal would act on instead of showing. The escapes are valid in JSON and HOCON strings. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Quotes, shortens and escapes the user's text for an error message. */
export function quote(text: string): string {
  return printable(JSON.stringify(text.length > MAX_QUOTE_LENGTH ? `${text.slice(0, MAX_QUOTE_LENGTH)}…` : text));
}
