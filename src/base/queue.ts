/** A value's place in a queue. */
export interface Place<T> {
  readonly value: T;
  readonly level: Level<T>;
  previous: Place<T> | undefined;
  next: Place<T> | undefined;
}

/** The values of one priority, in a linked list from the oldest. */
interface Level<T> {
  priority: number;
  heapIndex: number;
  first: Place<T> | undefined;
  last: Place<T> | undefined;
}

/**
 * The highest priority comes first, and then the oldest value. An operation takes constant time, unless it adds a
 * priority's first value or removes its last, which takes a heap's logarithmic time.
 */
export class Queue<T> {
  size = 0;
  /** A level is empty only if the whole queue is, so that a queue which fills and empties makes no new ones. */
  readonly #heap: Level<T>[] = [{ priority: 0, heapIndex: 0, first: undefined, last: undefined }];
  /** This has every level but the top one, so that a queue with one priority never needs it. */
  #lower: Map<number, Level<T>> | undefined;

  get first(): T | undefined {
    return this.#heap[0].first?.value;
  }

  add(value: T, priority = 0): Place<T> {
    const top = this.#heap[0];
    if (this.size++ === 0) top.priority = priority;
    const level = top.priority === priority ? top : (this.#lower?.get(priority) ?? this.#addLevel(priority));
    const place = { value, level, previous: level.last, next: undefined };
    if (level.last) level.last.next = place;
    else level.first = place;
    level.last = place;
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
    if (--this.size > 0 && !level.first) this.#removeLevel(level);
  }

  #addLevel(priority: number): Level<T> {
    const [heap, top] = [this.#heap, this.#heap[0]];
    const level = { priority, heapIndex: heap.length, first: undefined, last: undefined };
    heap.push(level);
    this.#sift(level);
    const lower = heap[0] === level ? top : level;
    (this.#lower ??= new Map()).set(lower.priority, lower);
    return level;
  }

  #removeLevel(level: Level<T>): void {
    const { heapIndex } = level;
    const last = this.#heap.pop() as Level<T>;
    if (last !== level) {
      last.heapIndex = heapIndex;
      this.#sift(last);
    }
    this.#lower?.delete((heapIndex === 0 ? this.#heap[0] : level).priority);
  }

  /** Moves a level up or down from its `heapIndex` to where it belongs. */
  #sift(level: Level<T>): void {
    const heap = this.#heap;
    let at = level.heapIndex;
    const fillFrom = (index: number): void => {
      heap[at] = heap[index];
      heap[at].heapIndex = at;
      at = index;
    };
    while (at > 0 && heap[(at - 1) >> 1].priority < level.priority) fillFrom((at - 1) >> 1);
    for (let child = 2 * at + 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && heap[child + 1].priority > heap[child].priority) child++;
      if (heap[child].priority <= level.priority) break;
      fillFrom(child);
    }
    heap[at] = level;
    level.heapIndex = at;
  }
}
