// Reads hf://OWNER/NAME[@REVISION]/FILE. Each part becomes a path in the cache, so none may lead out of it.
import { invalid, show } from "../../../base/error.ts";

/** A file in a model's repository on Hugging Face. */
export interface HubName {
  /** This is OWNER/NAME. */
  readonly repository: string;
  /** This is a branch, a tag or a commit. */
  readonly revision: string;
  /** It is "" where the name stops at the repository. */
  readonly file: string;
}

const LONGEST_NAME = 1024;
/** A revision's slashes must be escaped, apart from those of the hub's own references. */
const NAME = /^hf:\/\/([^/@]+\/[^/@]+)(?:@(refs\/(?:pr|convert)\/[^/]+|[^/]*))?(?:\/(.*))?$/is;
/** The cache joins the two parts with "--", which is why the hub allows it in neither. */
const REPOSITORY = /^(?!.*(--|\.\.))\w([\w.-]*\w)?\/\w([\w.-]*\w)?$/;
const OTHER_KIND = /^(datasets|spaces)\//;

/** Whether a path stays inside its folder on every system. Windows drops a name's final dots and spaces. */
export function isPlainPath(path: string): boolean {
  return path.split("/").every((part) => /^[^\\:\p{Cc}\p{Cs}]+$/u.test(part) && !/^[. ]+$/.test(part));
}

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    // Its "%" is part of the name.
    return text;
  }
}

export function readHubName(text: string): HubName {
  const refuse = (reason: string) => invalid(`Cannot use ${show(text)}: ${reason}`);
  const tooLong = () => refuse(`a name has at most ${LONGEST_NAME} characters, with its escapes`);
  if (text.length > LONGEST_NAME) throw tooLong();
  const [, repository = "", ...rest] = NAME.exec(text) ?? [];
  if (!REPOSITORY.test(repository)) throw refuse("the form is hf://OWNER/NAME/FILE, or hf://OWNER/NAME@REVISION/FILE");
  if (OTHER_KIND.test(repository)) throw refuse("only a model's repository can be named");
  const [revision, file] = [unescaped(rest[0] ?? "main"), unescaped(rest[1] ?? "").replace(/\/$/, "")];
  if (!isPlainPath(revision)) throw refuse("its revision must be a branch, a tag or a commit");
  if (file && !isPlainPath(file)) throw refuse('its file must be a path in the repository, with no "..", "\\" or ":"');
  const name = { repository, revision, file };
  if (showHubName(name).length > LONGEST_NAME) throw tooLong();
  return name;
}

export function showHubName({ repository, revision, file }: HubName): string {
  const at = revision === "main" ? "" : `@${revision.replace(/[%/]/g, encodeURIComponent)}`;
  return `hf://${repository}${at}${file && `/${file.replaceAll("%", "%25")}`}`;
}
