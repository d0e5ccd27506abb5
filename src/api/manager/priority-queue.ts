/** A value's place in a queue. */
export interface Place<T> {
  readonly value: T;
  readonly level: Level<T>;
  previous: Place<T> | undefined;
  next: Place<T> | undefined;
}

interface Level<T> {
  readonly priority: number;
  first: Place<T> | undefined;
  last: Place<T> | undefined;
}

/** The highest priority first, and then the oldest. No operation's cost depends on how many values wait. */
export class PriorityQueue<T> {
  size = 0;
  /** From the lowest priority up. None is empty. */
  readonly #levels: Level<T>[] = [];

  get first(): T | undefined {
    return this.#levels[this.#levels.length - 1]?.first?.value;
  }

  add(value: T, priority: number): Place<T> {
    const at = this.#indexOf(priority);
    if (this.#levels[at]?.priority !== priority)
      this.#levels.splice(at, 0, { priority, first: undefined, last: undefined });
    const level = this.#levels[at];
    const place = { value, level, previous: level.last, next: undefined };
    if (level.last) level.last.next = place;
    else level.first = place;
    level.last = place;
    this.size++;
    return place;
  }

  remove(place: Place<T>): void {
    const { level, previous, next } = place;
    if (previous) previous.next = next;
    else level.first = next;
    if (next) next.previous = previous;
    else level.last = previous;
    // A place that is still referred to must not keep the rest of the queue alive.
    place.previous = place.next = undefined;
    if (!level.first) this.#levels.splice(this.#indexOf(level.priority), 1);
    this.size--;
  }

  #indexOf(priority: number): number {
    let low = 0;
    for (let high = this.#levels.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.#levels[middle].priority < priority) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
