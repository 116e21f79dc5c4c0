/** The function that both pools run in the parsing case. */
import { readFileSync } from 'node:fs';
import { parse } from 'acorn';

/** The modules that a script imports, and the names that it declares at its top level. */
export function outline(path) {
  try {
    const { body } = parseScript(readFileSync(path, 'utf8'));
    return { imports: body.flatMap(({ source }) => source?.value ?? []), names: body.flatMap(declaredNames) };
  } catch (error) {
    return { error: error.message };
  }
}

function parseScript(text) {
  try {
    return parse(text, { ecmaVersion: 'latest', sourceType: 'module' });
  } catch {
    return parse(text, { ecmaVersion: 'latest', sourceType: 'commonjs' });
  }
}

function declaredNames(statement) {
  const declaration = statement.declaration ?? statement;
  return (declaration.declarations ?? [declaration]).flatMap(({ id }) => id?.name ?? []);
}
