import { isRecord } from "../../base/check.ts";
import { invalid, show, showAll } from "../../base/error.ts";
import { copyDescription } from "../descriptions/copy.ts";

/** What makes one registry differ from another. */
export interface RegistryKind<Description, Creator, Options, Product> {
  readonly noun: string;
  /** The field that identifies a description. */
  readonly key: keyof Description & string;
  check(value: unknown, what: string): Description;
  /** `asked` is what the caller of `create` gave. */
  make(creator: Creator, registered: Description, asked: string | Description, options: Options | undefined): Product;
}

/** Keeps creators by name, each with its description. A string stands for a description that has only a name. */
export class Registry<Description extends object, Creator, Options, Product> {
  readonly #kind: RegistryKind<Description, Creator, Options, Product>;
  readonly #entries = new Map<string, { readonly description: Description; readonly creator: Creator }>();

  constructor(kind: RegistryKind<Description, Creator, Options, Product>) {
    this.#kind = kind;
  }

  /**
   * Adds a creator. Disposing of the result unregisters it.
   *
   * @throws `INVALID_ARGUMENT` if the name is taken, or the description has an unknown field or a wrong value.
   */
  register(description: string | Description, creator: Creator): Disposable {
    const { noun, key, check } = this.#kind;
    const checked = check(typeof description === "string" ? { [key]: description } : description, `A ${noun}`);
    const name = this.#nameOf(checked);
    if (typeof creator !== "function")
      throw invalid(`The ${noun} ${show(name)} needs a function, got ${show(creator)}`);
    if (this.#entries.has(name)) throw invalid(`The ${noun} ${show(name)} is registered already; unregister it first`);
    const entry = { description: copyDescription(checked), creator };
    this.#entries.set(name, entry);
    return { [Symbol.dispose]: () => void (this.#entries.get(name) === entry && this.#entries.delete(name)) };
  }

  /** Removes a creator, and gives false if it was not there. What was created from it keeps working. */
  unregister(description: string | Description): boolean {
    return this.#entries.delete(this.#nameOf(description));
  }

  /** Whether that name is registered. */
  has(name: string): boolean {
    return this.#entries.has(name);
  }

  /**
   * Gives a copy of a registered description.
   *
   * @throws `INVALID_ARGUMENT` if the name is not registered.
   */
  describe(name: string): Description {
    return copyDescription(this.#find(name).description);
  }

  /** Lists the descriptions in the order that they were registered. */
  list(): Description[] {
    return [...this.#entries.values()].map(({ description }) => copyDescription(description));
  }

  /**
   * Calls a registered creator. What you give completes the description that was registered.
   *
   * @throws `INVALID_ARGUMENT` if the name is not registered, or an item's or a parameter's name is misspelt.
   */
  create(description: string | Description, options?: Options): Product {
    const entry = this.#find(description);
    return this.#kind.make(entry.creator, copyDescription(entry.description), description, options);
  }

  #find(description: string | Description): { readonly description: Description; readonly creator: Creator } {
    const name = this.#nameOf(description);
    const entry = this.#entries.get(name);
    if (entry) return entry;
    throw invalid(`No ${this.#kind.noun} ${show(name)} is registered; there are ${showAll([...this.#entries.keys()])}`);
  }

  #nameOf(description: string | Description): string {
    const { noun, key } = this.#kind;
    const name: unknown = isRecord(description) ? description[key] : description;
    if (typeof name === "string" && name !== "") return name;
    throw invalid(`A ${noun} is known by its ${key}, which must be a non-empty string; got ${show(name)}`);
  }
}
