// Keeps credentials out of messages. A URL's user, password, query and fragment all count as credentials.

const HIDDEN = "[hidden]";
/** A shorter value is more likely a word of the message than a secret. */
const SHORTEST_SECRET = 8;

/** A URL that was taken for a path has lost one of its slashes. */
const URL_IN_TEXT = /(\w:\/\/|https?:\/\/?)(\S+)/gi;
/** A password may hold a slash that should have been escaped. A port before a slash is no password. */
const USER = /^(?:[^/?]*|[^/:?[]*:(?!\d+[/?])[^@]*)@/;
/** The group is the punctuation of the sentence around the URL. */
const QUERY = /[?#][^"'>)].*?(["'>):,.;]{0,3})$/;

/** It takes any text, and also finds URLs that do not parse. */
export function withoutUrlSecrets(text: string): string {
  return text.replace(URL_IN_TEXT, (_, scheme: string, rest: string) => {
    return scheme + rest.replace(USER, `${HIDDEN}@`).replace(QUERY, `?${HIDDEN}$1`);
  });
}

/** Gives a function for words that come from a server or from `fetch`, which may repeat any part of the request. */
export function hiderFor(url: URL, headers: Readonly<Record<string, string>>): (words: string) => string {
  const values = [url.username, url.password, url.search, ...url.searchParams.values(), ...Object.values(headers)];
  const parts = values.flatMap((value) => [value, ...value.split(/[ ;,&="]/)]);
  const token = headers.authorization?.split(" ").at(-1);
  const secrets = [...parts.filter(({ length }) => length >= SHORTEST_SECRET), ...(token ? [token] : [])];
  secrets.sort((a, b) => b.length - a.length);
  return (words) => withoutUrlSecrets(secrets.reduce((text, secret) => text.replaceAll(secret, HIDDEN), words));
}
