/** It has the same file name as another module of functions. */
export const halve = (number) => number / 2;
