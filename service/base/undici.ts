type Undici = typeof import('undici');

/**
 * Loads undici on first use, through its default export. Node finds a CommonJS module's named exports with a lexer
 * whose failures it hides, and a worker on Node 20 has been seen to get none and fail every request.
 */
export async function loadUndici(): Promise<Undici> {
  return (await import('undici')).default as unknown as Undici;
}
