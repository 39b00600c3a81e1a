import type { YAMLError } from 'yaml';

export function syntaxProblem({ code, message }: YAMLError, isJson: boolean): string {
  if (code === 'DUPLICATE_KEY')
    return `This key is given twice.${isJson ? '' : ' To begin another definition, put a line "---" before it.'}`;
  if (isJson && ['TAG_RESOLVE_FAILED', 'MULTILINE_IMPLICIT_KEY'].includes(code))
    return 'This is not JSON, which has no comments, NaN or bare words, and puts keys and text in double quotes.';
  if (isJson) return `This is not JSON. ${message}.`;
  // The parser's own words for these may quote the text.
  if (code === 'BLOCK_AS_IMPLICIT_KEY') return 'Check the indentation here, and put text that has ": " in quotes.';
  if (code === 'UNEXPECTED_TOKEN') return 'Check the indentation here, and put text that begins with "{" in quotes.';
  if (code === 'MULTILINE_IMPLICIT_KEY') return 'A key needs a colon and a space after it, as in "type: llm".';
  return `${message}.`;
}
